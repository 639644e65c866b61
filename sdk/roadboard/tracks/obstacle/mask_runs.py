"""A frame's predicted mask, as runs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.records import Labels
from roadboard.util.jit import i16, inlined, kernel, u64

_STRIDE = 64
_USUAL_RUNS = 1 << 15

_Int32s = NDArray[np.int32]


class MaskRuns(NamedTuple):
    """Flat offsets, in reading order and cut where the ground truth's runs are. They cover no void."""

    starts: _Int32s
    ends: _Int32s
    truths: _Int32s
    """The true component under each."""


def mask_runs(codes: NDArray[Any], cutoff: int, labels: Labels, within: MaskRuns | None = None) -> MaskRuns:
    """Of the labelled pixels whose codes are below `cutoff`. `within` is a mask that holds them all."""
    starts, ends, under = labels if within is None else within
    offsets = _code_offsets(starts, labels.starts, labels.ends)
    count = -1
    # Room for the worst case takes longer to allocate than a usual frame takes to scan.
    for room in (_USUAL_RUNS, len(codes) + 1):
        if count < 0:
            edges, truths = np.empty(2 * room, np.int32), np.empty(room, np.int32)
            highest = codes.dtype.type(max(cutoff - 1, 0))
            count = _find_edges(codes, highest, offsets, starts, ends, under, edges, truths) if cutoff else 0
    return MaskRuns(edges[: 2 * count : 2].copy(), edges[1 : 2 * count : 2].copy(), truths[:count])


@kernel
def _code_offsets(pixels: _Int32s, starts: _Int32s, ends: _Int32s) -> NDArray[np.int64]:
    """Where the codes of some labelled pixels are, given those and the labelled runs in reading order."""
    offsets = np.empty(len(pixels), np.int64)
    run = passed = 0
    for number in range(len(pixels)):
        while ends[run] <= pixels[number]:
            passed += ends[run] - starts[run]
            run += 1
        offsets[number] = passed + pixels[number] - starts[run]
    return offsets


@inlined
def _count_flagged(codes: NDArray[Any], first: int, highest: Any) -> int:
    count = i16(0)
    for pixel in range(_STRIDE):
        count = i16(count + (codes[u64(first + pixel)] <= highest))
    return count


@kernel
def _find_edges(
    codes: NDArray[Any],
    highest: Any,
    offsets: NDArray[np.int64],
    starts: _Int32s,
    ends: _Int32s,
    components: _Int32s,
    edges: _Int32s,
    truths: _Int32s,
) -> int:
    """Writes each run's start and end in turn. Returns the number of runs, or -1 without enough room."""
    count = 0
    for run in range(len(starts)):
        position, length, first_edge, is_inside = offsets[run], ends[run] - starts[run], count, False
        if count + length + 2 > len(edges):
            return -1
        for first in range(0, length, _STRIDE):
            stop = min(first + _STRIDE, length)
            # Most stretches hold no edge, and this test compiles to a few vector steps.
            if (
                stop - first < _STRIDE
                or _count_flagged(codes, position + first, highest) != _STRIDE * is_inside
            ):
                for pixel in range(first, stop):
                    is_flagged = codes[u64(position + pixel)] <= highest
                    edges[u64(count)] = starts[run] + pixel
                    count += is_flagged != is_inside
                    is_inside = is_flagged
        edges[count] = ends[run]
        count += is_inside
        truths[first_edge // 2 : count // 2] = components[run]
    return count // 2
