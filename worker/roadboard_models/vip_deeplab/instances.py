"""From one image's centres and offsets to its objects, and matches between two sets of objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from roadboard.tracks.panoptic.classes import CLASS_COUNT, THINGS
from roadboard_models.interface import Panoptic
from roadboard_models.vip_deeplab.kernels import Runs, local_maxima, paint, point_at_centres, runs_of
from roadboard_models.vip_deeplab.targets import centre_spread

_LEAST_CENTRE = np.float32(0.1)
_MOST_CENTRES = 200
"""Their numbers must fit a byte."""
_IS_THING = np.isin(np.arange(256), THINGS)


class Instances(NamedTuple):
    classes: NDArray[np.uint8]
    """As predicted, before the vote."""
    numbers: NDArray[np.uint8]
    """Each pixel's object, from 1. 0 is none."""
    runs: Runs
    """The pixels of all objects."""
    centres: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    """The class of each number."""
    areas: NDArray[np.int64]

    def labels(self, ids: NDArray[Any]) -> Panoptic:
        """`ids` is by number."""
        narrow = np.promote_types(np.uint16, np.min_scalar_type(ids.max()))
        labels = Panoptic(self.classes.copy(), np.zeros(self.classes.shape, narrow))
        for values, image in zip((self.kinds, ids.astype(narrow)), labels, strict=True):
            paint(self.runs, self.numbers, values, image)
        return labels


def find_instances(classes: NDArray[Any], heatmap: NDArray[Any], offsets: NDArray[Any]) -> Instances:
    """A thing's pixel joins the centre that it points at, and an object's pixels vote on its class."""
    classes, centres = np.ascontiguousarray(classes, np.uint8), _peaks(heatmap)
    runs = runs_of(classes, _IS_THING & (len(centres) > 0))
    numbers, votes = np.zeros(classes.shape, np.uint8), np.zeros((len(centres) + 1, CLASS_COUNT), np.int64)
    point_at_centres(runs, offsets, centres, np.array([np.inf]), classes, votes[None], numbers)
    return Instances(
        classes, numbers, runs, centres, votes.argmax(axis=1).astype(np.uint8), votes.sum(axis=1)
    )


def pointing_back(
    found: Instances, offsets: NDArray[Any], centres: NDArray[np.int32], reaches: Sequence[float]
) -> NDArray[np.int64]:
    """By reach, earlier number and number: the pixels that point within that reach of that earlier centre.

    The earlier number 0 has those that miss all.
    """
    counts = np.zeros((len(reaches), len(centres) + 1, len(found.kinds)), np.int64)
    if len(centres):
        point_at_centres(found.runs, offsets, centres, np.array(reaches), found.numbers, counts, None)
    counts = counts.cumsum(axis=0)
    counts[:, 0] = found.areas - counts.sum(axis=1)
    return counts


def mutual_best(
    shared: NDArray[Any], first_kinds: NDArray[Any], second_kinds: NDArray[Any], least: float
) -> list[tuple[int, int]]:
    """The numbers of objects of one class that are each other's best by IoU, where that is above `least`.

    `shared` is the area of each pair of numbers.
    """
    iou = shared / np.maximum(1, shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    iou *= first_kinds[:, None] == second_kinds
    iou[0], iou[:, 0] = 0, 0
    best_of_second = iou.argmax(axis=0)
    return [
        (own, other)
        for own, other in enumerate(iou.argmax(axis=1).tolist())
        if best_of_second[other] == own and iou[own, other] > least
    ]


def _peaks(heatmap: NDArray[Any]) -> NDArray[np.int32]:
    rows, radius = np.flatnonzero(heatmap.max(axis=1) > _LEAST_CENTRE), 0.8 * centre_spread(heatmap.shape[1])
    peaks = local_maxima(heatmap, rows, _LEAST_CENTRE, round(radius))
    # A flat top is one centre, or it would cut its object apart. Tops are found with the gaps closed up.
    places = tuple(_closed_up(line) for line in peaks.T)
    is_peak = np.zeros([line.max(initial=0) + 1 for line in places], bool)
    is_peak[places] = True
    peaks = peaks[np.unique(ndimage.label(is_peak, np.ones((3, 3)))[0][places], return_index=True)[1]]
    return np.asarray(peaks[np.argsort(-heatmap[tuple(peaks.T)], kind="stable")[:_MOST_CENTRES]])


def _closed_up(line: NDArray[Any]) -> NDArray[Any]:
    """Coordinates that touch where the given ones do, with no gap wider than one."""
    values, ranks = np.unique(line, return_inverse=True)
    return np.asarray(np.diff(values, prepend=0).clip(max=2).cumsum()[ranks])
