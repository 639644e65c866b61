"""From one image's centres and offsets to its objects, and matches between two sets of objects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from roadboard.tracks.panoptic.classes import CLASS_COUNT, THINGS
from roadboard_models.vip_deeplab.targets import centre_spread

_LEAST_CENTRE = 0.1
_MOST_CENTRES = 200
_IS_THING = np.isin(np.arange(CLASS_COUNT), THINGS)


class Instances(NamedTuple):
    classes: NDArray[Any]
    numbers: NDArray[Any]
    """Each pixel's object, from 1. 0 is none."""
    centres: NDArray[Any]
    kinds: NDArray[Any]
    """The class of each number."""


def find_instances(classes: NDArray[Any], heatmap: NDArray[Any], offsets: NDArray[Any]) -> Instances:
    """A thing's pixel joins the centre that it points at, and an object's pixels vote on its class."""
    centres = _peaks(heatmap)
    numbers = pointing_at(centres, offsets, _IS_THING[classes])
    votes = _pair_counts(numbers, classes, len(centres) + 1, CLASS_COUNT)
    kinds = votes.argmax(axis=1)
    return Instances(np.where(numbers > 0, kinds[numbers], classes), numbers, centres, kinds)


def pointing_at(
    centres: NDArray[Any], offsets: NDArray[Any], is_wanted: NDArray[np.bool_], within: float = np.inf
) -> NDArray[Any]:
    """The number of the centre that is nearest to where each wanted pixel points; 0 if none is near."""
    numbers = np.zeros(is_wanted.shape, np.int32)
    if len(centres):
        goals = np.argwhere(is_wanted) + np.nan_to_num(offsets[:, is_wanted].T)
        nearest = KDTree(centres).query(goals, distance_upper_bound=within)[1]
        numbers[is_wanted] = (nearest + 1) % (len(centres) + 1)
    return numbers


def mutual_best(
    first: NDArray[Any],
    first_kinds: NDArray[Any],
    second: NDArray[Any],
    second_kinds: NDArray[Any],
    least: float,
) -> list[tuple[int, int]]:
    """The numbers of objects of one class that are each other's best by IoU, where that is above `least`."""
    shared = _pair_counts(first, second, len(first_kinds), len(second_kinds))
    iou = shared / np.maximum(1, shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
    iou *= first_kinds[:, None] == second_kinds
    iou[0], iou[:, 0] = 0, 0
    best_of_second = iou.argmax(axis=0)
    return [
        (own, other)
        for own, other in enumerate(iou.argmax(axis=1).tolist())
        if best_of_second[other] == own and iou[own, other] > least
    ]


def _peaks(heatmap: NDArray[Any]) -> NDArray[Any]:
    window = 2 * round(0.8 * centre_spread(heatmap.shape[1])) + 1
    is_peak = (heatmap > _LEAST_CENTRE) & (heatmap == ndimage.maximum_filter(heatmap, window))
    # A flat top is one centre, or it would cut its object apart.
    tops = ndimage.label(is_peak, np.ones((3, 3)))[0][is_peak]
    peaks = np.argwhere(is_peak)[np.unique(tops, return_index=True)[1]]
    return np.asarray(peaks[np.argsort(-heatmap[tuple(peaks.T)], kind="stable")[:_MOST_CENTRES]])


def _pair_counts(first: NDArray[Any], second: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    pairs = first.ravel().astype(np.intp) * columns + second.ravel()
    return np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)
