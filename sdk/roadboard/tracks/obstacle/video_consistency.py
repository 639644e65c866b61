"""Video consistency. Each pixel keeps two streaks, so a frame costs the same whatever the window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.util.jit import i16, kernel

_Int32s = NDArray[np.int32]


class Streaks:
    """For one sequence, whose frames come in order."""

    def __init__(self, pixels: int, window: int) -> None:
        self._window = window
        self._labelled = np.zeros(pixels, np.int16)
        """For how many frames a pixel has been an obstacle or, if negative, road; up to the window."""
        self._right = np.zeros(pixels, np.int16)
        """For how many of those, up to now, it has been predicted so."""

    def advance(self, codes: NDArray[Any], cutoff: int, labels: Labels) -> NDArray[np.int64]:
        """For the window that ends here: |G| and |G ∩ P| (rows), of obstacle and background (columns)."""
        return _advance(codes, cutoff, *labels, self._window, self._labelled, self._right)


@kernel
def _advance(
    codes: NDArray[Any],
    cutoff: int,
    starts: _Int32s,
    ends: _Int32s,
    components: _Int32s,
    window: int,
    labelled: NDArray[np.int16],
    right: NDArray[np.int16],
) -> NDArray[np.int64]:
    counts = np.zeros((2, 2), np.int64)
    position = void_start = 0
    for run in range(len(starts)):
        start, end = starts[run], ends[run]
        labelled[void_start:start] = 0
        own, is_obstacle = codes[position : position + end - start], components[run] != ROAD
        steady, steadily_right = _advance_run(
            own, cutoff, is_obstacle, window, labelled[start:end], right[start:end]
        )
        counts[0, int(not is_obstacle)] += steady
        counts[1, int(not is_obstacle)] += steadily_right
        position, void_start = position + end - start, end
    labelled[void_start:] = 0
    return counts


@kernel
def _advance_run(
    codes: NDArray[Any],
    cutoff: int,
    is_obstacle: bool,
    window: int,
    labelled: NDArray[np.int16],
    right: NDArray[np.int16],
) -> tuple[int, int]:
    # Numba widens every result to 64 bits. Narrowing each again lets the loops take many pixels a step.
    full, sign = i16(window), i16(1 if is_obstacle else -1)
    highest, has_mask = codes.dtype.type(max(cutoff - 1, 0)), cutoff > 0
    for pixel in range(len(codes)):
        streak = min(i16(max(i16(labelled[pixel] * sign), i16(0)) + 1), full)
        is_right = ((codes[pixel] <= highest) & has_mask) == is_obstacle
        labelled[pixel] = streak * sign
        right[pixel] = min(i16(right[pixel] + 1), streak) * is_right
    steady = steadily_right = 0
    full_label = i16(full * sign)
    for pixel in range(len(codes)):
        steady += labelled[pixel] == full_label
        steadily_right += right[pixel] == full
    return steady, steadily_right
