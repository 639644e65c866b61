"""Gives objects ids that last over time and from camera to camera. It knows nothing of the network."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard_models.interface import Panoptic
from roadboard_models.vip_deeplab.instances import Instances, find_instances, mutual_best, pointing_back
from roadboard_models.vip_deeplab.kernels import count_pairs
from roadboard_models.vip_deeplab.panorama import Overlap
from roadboard_models.vip_deeplab.targets import centre_spread

LEAST_STITCHING_IOU = 0.5
_REACHES = (0.25, 2)
"""In spreads of a centre. Close hits are matched first, and a pixel that misses both is of a new object."""


class View(NamedTuple):
    """What is predicted for one camera at one moment."""

    classes: NDArray[Any]
    heatmap: NDArray[Any]
    offsets: NDArray[Any]
    """In pixels of the classes' image. Both kinds of offsets may be coarser than it is."""
    offsets_back: NDArray[Any] | None
    """To the centres of the camera's last image."""


class _Tracked(NamedTuple):
    instances: Instances
    ids: NDArray[Any]
    """By number."""


class Tracks:
    """Of one sequence. `each` runs the cameras' work, and may be a pool's `map`."""

    def __init__(self, each: Callable[..., Iterable[Any]] = map) -> None:
        self._each = each
        self._new_ids = count(1)
        self._latest: dict[str, _Tracked] = {}

    def step(self, views: Mapping[str, View], overlaps: Sequence[Overlap]) -> dict[str, Panoptic]:
        seen = self._each(_objects, views.values(), map(self._latest.get, views))
        now = {
            camera: self._follow(found, pointing, self._latest.get(camera))
            for camera, (found, pointing) in zip(views, seen, strict=True)
        }
        for first, second, pairs in [_matches(now, overlap) for overlap in overlaps] * 2:
            for own, other in pairs:  # Twice, for an object that three cameras see.
                _join(first.ids, own, second.ids, other)
        self._latest |= now
        labels = self._each(lambda tracked: tracked.instances.labels(tracked.ids), now.values())
        return dict(zip(now, labels, strict=True))

    def _follow(self, found: Instances, pointing: Iterable[Any], earlier: _Tracked | None) -> _Tracked:
        ids = np.array([0, *(next(self._new_ids) for _ in found.centres)])
        if earlier:
            is_open = np.ones(len(ids), bool)
            for shared in pointing:
                for old, new in mutual_best(shared * is_open, earlier.instances.kinds, found.kinds, 0):
                    if earlier.ids[old] not in ids:
                        ids[new], is_open[new] = earlier.ids[old], False
        return _Tracked(found, ids)


def _objects(view: View, earlier: _Tracked | None) -> tuple[Instances, Iterable[Any]]:
    """A camera's objects, and for each reach where their pixels point in its last image."""
    found = find_instances(view.classes, view.heatmap, view.offsets)
    if earlier is None or view.offsets_back is None:
        return found, []
    reaches = [reach * centre_spread(view.heatmap.shape[1]) for reach in _REACHES]
    return found, pointing_back(found, view.offsets_back, earlier.instances.centres, reaches)


def _matches(
    now: Mapping[str, _Tracked], overlap: Overlap
) -> tuple[_Tracked, _Tracked, list[tuple[int, int]]]:
    first, second = (now[camera] for camera in overlap.cameras)
    own, other = first.instances, second.instances
    shared = np.zeros((len(own.kinds), len(other.kinds)), np.int64)
    count_pairs(own.numbers, overlap.places[0], other.numbers, overlap.places[1], shared)
    return first, second, mutual_best(shared, own.kinds, other.kinds, LEAST_STITCHING_IOU)


def _join(first: NDArray[Any], own: int, second: NDArray[Any], other: int) -> None:
    """The younger takes the older's id from now on, unless another object in its image has that."""
    older = min(first[own], second[other])
    for ids, number in ((first, own), (second, other)):
        if older not in ids:
            ids[number] = older
