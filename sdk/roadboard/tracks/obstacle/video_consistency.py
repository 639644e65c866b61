"""Video consistency. Each run of pixels keeps two streaks, so no frame is kept for the window."""

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.mask_runs import MaskRuns
from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.util.jit import kernel, u64

_Int32s = NDArray[np.int32]
_Int16s = NDArray[np.int16]


class Streaks:
    """For one sequence, whose frames come in order."""

    def __init__(self, pixels: int, window: int) -> None:
        self._window = window
        self._ends = np.full(1, pixels, np.int32)
        """Of runs that cover the frame."""
        self._streaks = np.zeros((1, 2), np.int16)
        """For how many frames each has been an obstacle or, if negative, road, up to the window. And for how
        many of those, up to now, it has been predicted so."""

    def advance(self, mask: MaskRuns, labels: Labels) -> NDArray[np.int64]:
        """For the window that ends here: |G| and |G ∩ P| (rows), of obstacle and background (columns)."""
        frame = _cover(mask.starts, mask.ends, *labels, int(self._ends[-1]))
        self._ends, self._streaks, counts = _advance(self._ends, self._streaks, *frame, self._window)
        return counts


@kernel
def _cover(
    mask_starts: _Int32s, mask_ends: _Int32s, starts: _Int32s, ends: _Int32s, components: _Int32s, pixels: int
) -> tuple[_Int32s, _Int16s]:
    """The ends of runs that cover the frame, some of them empty. Each has a sign (1 for an obstacle, -1 for
    road and 0 for void) and whether it is predicted so."""
    count = 2 * (len(starts) + len(mask_starts)) + 1
    run_ends, kinds = np.full(count, pixels, np.int32), np.zeros((count, 2), np.int16)
    count = piece = 0
    for run in range(len(starts)):
        is_obstacle = components[run] != ROAD
        run_ends[count] = starts[run]
        first = count = count + 1
        while piece < len(mask_starts) and mask_starts[piece] < ends[run]:
            run_ends[count], run_ends[count + 1] = mask_starts[piece], mask_ends[piece]
            count, piece = count + 2, piece + 1
        run_ends[count] = ends[run]
        count += 1
        for own in range(first, count):
            kinds[own, 0], kinds[own, 1] = 2 * is_obstacle - 1, (own - first) % 2 == is_obstacle
    return run_ends, kinds


@kernel
def _advance(
    old_ends: _Int32s, old_streaks: _Int16s, frame_ends: _Int32s, kinds: _Int16s, window: int
) -> tuple[_Int32s, _Int16s, NDArray[np.int64]]:
    room = len(old_ends) + len(frame_ends)
    ends, streaks = np.empty(room, np.int32), np.empty((room, 2), np.int16)
    counts = np.zeros((2, 2), np.int64)
    old = new = position = 0
    last, last_labelled, last_right = -1, 0, -1
    while position < old_ends[-1]:
        end = min(old_ends[u64(old)], frame_ends[u64(new)])
        if end > position:
            sign, is_right = kinds[u64(new), 0], kinds[u64(new), 1]
            streak = min(max(old_streaks[u64(old), 0] * sign, 0) + 1, window)
            labelled, right = streak * sign, min(old_streaks[u64(old), 1] + 1, streak) * is_right
            counts[0, u64(sign < 0)] += (end - position) * (abs(labelled) == window)
            counts[1, u64(sign < 0)] += (end - position) * (right == window)
            last += (labelled != last_labelled) | (right != last_right)
            ends[u64(last)], streaks[u64(last), 0], streaks[u64(last), 1] = end, labelled, right
            position, last_labelled, last_right = end, labelled, right
        old += old_ends[u64(old)] == end
        new += frame_ends[u64(new)] == end
    return ends[: last + 1], streaks[: last + 1], counts
