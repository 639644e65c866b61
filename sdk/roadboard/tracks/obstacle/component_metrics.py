"""SegmentMeIfYouCan's component metrics for one frame, worked out on runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.connected_components import label_runs
from roadboard.tracks.obstacle.mask_runs import MaskRuns
from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.util.jit import i64, kernel

_Int32s = NDArray[np.int32]
_Floats = NDArray[np.float64]


class Components(NamedTuple):
    sizes: _Floats
    found: _Floats
    """Each true component's pixels under a predicted one."""
    siou: _Floats
    ppv: _Floats
    """One for each predicted component."""


def measure_components(mask: MaskRuns, labels: Labels, width: int, smallest: int) -> Components:
    """The mask's components of fewer than `smallest` pixels are dropped."""
    predicted, count = label_runs(mask.starts, mask.ends, width)
    return Components(*_match(mask.ends - mask.starts, mask.truths, predicted, count, smallest, *labels))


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
    kept = (areas >= smallest) & (on_obstacles + on_road > 0)
    return sizes, found, found / (sizes + spilled), on_obstacles[kept] / (on_obstacles[kept] + on_road[kept])
