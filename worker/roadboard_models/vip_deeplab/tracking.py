"""Gives objects ids that last over time and from camera to camera. It knows nothing of the network."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard_models.interface import Panoptic
from roadboard_models.vip_deeplab.instances import Instances, find_instances, mutual_best, pointing_at
from roadboard_models.vip_deeplab.panorama import Overlap, seen_at
from roadboard_models.vip_deeplab.targets import centre_spread

LEAST_STITCHING_IOU = 0.5
_REACHES = (0.25, 2)
"""In spreads of a centre. Close hits are matched first, and a pixel that misses both is of a new object."""


class View(NamedTuple):
    """What is predicted for one camera at one moment."""

    classes: NDArray[Any]
    heatmap: NDArray[Any]
    offsets: NDArray[Any]
    offsets_back: NDArray[Any] | None
    """To the centres of the camera's last image."""


class _Tracked(NamedTuple):
    instances: Instances
    ids: NDArray[Any]
    """By number."""


class Tracks:
    """Of one sequence."""

    def __init__(self) -> None:
        self._new_ids = count(1)
        self._latest: dict[str, _Tracked] = {}

    def step(self, views: Mapping[str, View], overlaps: Sequence[Overlap]) -> dict[str, Panoptic]:
        now = {camera: self._follow(view, self._latest.get(camera)) for camera, view in views.items()}
        for first, second, pairs in [_matches(now, overlap) for overlap in overlaps] * 2:
            for own, other in pairs:  # Twice, for an object that three cameras see.
                _join(first.ids, own, second.ids, other)
        self._latest |= now
        return {camera: Panoptic(found.classes, ids[found.numbers]) for camera, (found, ids) in now.items()}

    def _follow(self, view: View, earlier: _Tracked | None) -> _Tracked:
        found = find_instances(view.classes, view.heatmap, view.offsets)
        ids = np.array([0, *(next(self._new_ids) for _ in found.centres)])
        if earlier and view.offsets_back is not None:
            is_open, spread = np.arange(len(ids)) > 0, centre_spread(view.heatmap.shape[1])
            for reach in _REACHES:
                centres, kinds = earlier.instances.centres, earlier.instances.kinds
                carried = pointing_at(centres, view.offsets_back, is_open[found.numbers], reach * spread)
                for old, new in mutual_best(carried, kinds, found.numbers, found.kinds, 0):
                    if earlier.ids[old] not in ids:
                        ids[new], is_open[new] = earlier.ids[old], False
        return _Tracked(found, ids)


def _matches(
    now: Mapping[str, _Tracked], overlap: Overlap
) -> tuple[_Tracked, _Tracked, list[tuple[int, int]]]:
    first, second = (now[camera] for camera in overlap.cameras)
    pairs = mutual_best(
        seen_at(first.instances.numbers, overlap.places[0]),
        first.instances.kinds,
        seen_at(second.instances.numbers, overlap.places[1]),
        second.instances.kinds,
        LEAST_STITCHING_IOU,
    )
    return first, second, pairs


def _join(first: NDArray[Any], own: int, second: NDArray[Any], other: int) -> None:
    """The younger takes the older's id from now on, unless another object in its image has that."""
    older = min(first[own], second[other])
    for ids, number in ((first, own), (second, other)):
        if older not in ids:
            ids[number] = older
