"""The centres and offsets that a perfect network would give."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard_models.training.labels import CLASS_BITS

Centres = dict[int, NDArray[Any]]
"""Each object's row and column, by its label."""

_SMALL_SIDE = 8
"""In spreads of a centre, which makes the original's area of 4,096 pixels."""


class Targets(NamedTuple):
    heatmap: NDArray[np.float32]
    offsets: NDArray[np.float32]
    centres: Centres
    is_small: NDArray[np.bool_]
    """The pixels of small objects."""


def centre_spread(width: int) -> float:
    """In pixels: the original's 8 on a Waymo image, and no less than a stride of 4 can show.

    `width` is a whole image's, not a crop's.
    """
    return max(3.0, width / 240)


def targets_of(labels: NDArray[np.int32], spread: float, earlier: Centres | None = None) -> Targets:
    """With `earlier`, an object that is in it points at its centre there. A new one points at its own."""
    rows, columns = np.nonzero(labels >> CLASS_BITS)
    objects, numbers, areas = np.unique(labels[rows, columns], return_inverse=True, return_counts=True)
    own = np.stack([np.bincount(numbers, line) / areas for line in (rows, columns)], axis=1).round()
    centres = dict(zip(objects.tolist(), own, strict=True))
    goals = np.array([(earlier or {}).get(label, centre) for label, centre in centres.items()]).reshape(-1, 2)
    offsets = np.zeros((2, *labels.shape), np.float32)
    offsets[:, rows, columns] = goals[numbers].T - [rows, columns]
    heatmap, is_small = np.zeros(labels.shape, np.float32), np.zeros(labels.shape, bool)
    is_small[rows, columns] = areas[numbers] < (_SMALL_SIDE * spread) ** 2
    for centre in own.astype(int):
        near = tuple(
            slice(max(0, at - int(4 * spread)), min(side, at + int(4 * spread) + 1))
            for at, side in zip(centre, labels.shape, strict=True)
        )
        distances = np.square(np.mgrid[near] - centre[:, None, None]).sum(axis=0)
        heatmap[near] = np.maximum(heatmap[near], np.exp(-distances / (2 * spread**2)))
    return Targets(heatmap, offsets, centres, is_small)
