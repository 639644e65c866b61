"""SegmentMeIfYouCan's component metrics for one frame, worked out on runs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.connected_components import label_runs
from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.util.jit import i64, kernel, u64

_STRIDE = 32

_Int32s = NDArray[np.int32]
_Floats = NDArray[np.float64]


class Components(NamedTuple):
    sizes: _Floats
    found: _Floats
    """Each true component's pixels under a predicted one."""
    siou: _Floats
    ppv: _Floats
    """One for each predicted component."""


def measure_components(
    codes: NDArray[Any], cutoff: int, labels: Labels, width: int, smallest: int
) -> Components:
    """The mask is the codes below `cutoff`. They cover no void, so neither does it.

    Its components of fewer than `smallest` pixels are dropped.
    """
    pieces = np.empty((3, len(codes)), np.int32)
    starts, ends, truths = pieces[:, : _mask_pieces(codes, cutoff, *labels, pieces)]
    predicted, count = label_runs(starts, ends, width)
    return Components(*_match(ends - starts, truths, predicted, count, smallest, *labels))


@kernel
def _mask_pieces(
    codes: NDArray[Any], cutoff: int, starts: _Int32s, ends: _Int32s, components: _Int32s, pieces: _Int32s
) -> int:
    """Writes the mask's runs, cut where the truth's are: start, end and the true component below."""
    count = position = 0
    if cutoff == 0:
        return count
    highest = codes.dtype.type(cutoff - 1)
    for run in range(len(starts)):
        shift = position - starts[run]
        position += ends[run] - starts[run]
        pixel = starts[run]
        while pixel < ends[run]:
            stop = min(pixel + _STRIDE, ends[run])
            # Most of the road is clear, and this test compiles to a few vector steps.
            if stop - pixel == _STRIDE:
                is_touched = False
                for ahead in range(_STRIDE):
                    is_touched |= codes[u64(shift + pixel + ahead)] <= highest
                if not is_touched:
                    pixel = stop
            while pixel < stop:
                if codes[u64(shift + pixel)] <= highest:
                    pieces[0, count], pieces[2, count] = pixel, components[run]
                    while pixel < ends[run] and codes[u64(shift + pixel)] <= highest:
                        pixel += 1
                    pieces[1, count] = pixel
                    count += 1
                pixel += 1
    return count


@kernel
def _match(
    lengths: _Int32s,
    truths: _Int32s,
    predicted: _Int32s,
    predicted_count: int,
    smallest: int,
    starts: _Int32s,
    ends: _Int32s,
    components: _Int32s,
) -> tuple[_Floats, _Floats, _Floats, _Floats]:
    true_count = 0
    for component in components:
        true_count = max(true_count, component)
    sizes = np.zeros(true_count)
    for run in range(len(starts)):
        if components[run] > ROAD:
            sizes[components[run] - 1] += ends[run] - starts[run]

    # Pixels on specks count towards a prediction's size, and then no more.
    areas = np.zeros(predicted_count, np.int32)
    on_road, on_obstacles = areas.copy(), areas.copy()
    for piece in range(len(lengths)):
        areas[predicted[piece]] += lengths[piece]
        if truths[piece] == ROAD:
            on_road[predicted[piece]] += lengths[piece]
        elif truths[piece] > ROAD:
            on_obstacles[predicted[piece]] += lengths[piece]

    found, spilled = np.zeros(true_count), np.zeros(true_count)
    touching = {(0, 0)}
    for piece in range(len(lengths)):
        truth, prediction = i64(truths[piece]), i64(predicted[piece])
        if truth > ROAD and areas[prediction] >= smallest:
            found[truth - 1] += lengths[piece]
            if (truth, prediction) not in touching:
                touching.add((truth, prediction))
                spilled[truth - 1] += on_road[prediction]
    kept = areas >= smallest
    return sizes, found, found / (sizes + spilled), on_obstacles[kept] / (on_obstacles[kept] + on_road[kept])
