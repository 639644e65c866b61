"""From the network's outputs to labels, on other threads than the one that feeds the device."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import RoadboardError
from roadboard.tracks.panoptic.classes import CAMERAS
from roadboard_models.interface import InputFrame, Panoptic, Pending
from roadboard_models.preprocessing import Size, resized_labels
from roadboard_models.vip_deeplab.panorama import Camera, Overlap, overlaps_of
from roadboard_models.vip_deeplab.tracking import Tracks, View

ArrivingView = tuple[Callable[[], NDArray[Any]], ...]
"""The parts of a view, on their way from the device."""


class PostProcessing:
    """Of one sequence. One thread takes the moments in order, and shares out each one's cameras."""

    def __init__(self) -> None:
        self._in_order, self._by_camera = ThreadPoolExecutor(1), ThreadPoolExecutor(len(CAMERAS))
        self._tracks = Tracks(self._by_camera.map)
        self._overlaps: dict[tuple[str, ...], list[Overlap]] = {}

    def start(self, moment: Mapping[str, InputFrame], views: Mapping[str, ArrivingView]) -> list[Pending]:
        """Both are by camera."""
        cameras = {name: Camera.of(input_frame) for name, input_frame in moment.items()}
        labels = self._in_order.submit(self._step, cameras, views)
        return [
            partial(_at_size, labels, name, (each.frame.height, each.frame.width))
            for name, each in moment.items()
        ]

    def close(self) -> None:
        """What has been started is still finished."""
        self._in_order.submit(self._by_camera.shutdown)
        self._in_order.shutdown(wait=False)

    def _step(self, cameras: dict[str, Camera], views: Mapping[str, ArrivingView]) -> dict[str, Panoptic]:
        if (names := tuple(cameras)) not in self._overlaps:
            self._overlaps[names] = overlaps_of(cameras)
        return self._tracks.step({name: _arrived(views[name]) for name in names}, self._overlaps[names])


def _arrived(view: ArrivingView) -> View:
    classes, heatmap, offsets, back = (part() for part in view)
    if not all(np.isfinite(each).all() for each in (heatmap, offsets, back)):
        raise RoadboardError("The model gives NaN or infinity. Its weights are unusable.")
    return View(classes, heatmap, offsets, back)


def _at_size(labels: Future[dict[str, Panoptic]], camera: str, size: Size) -> Panoptic:
    return Panoptic(*(resized_labels(image, size) for image in labels.result()[camera]))
