"""Draws a street as a panorama, which five overlapping cameras look at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.panoptic.classes import CLASS_NAMES

HEIGHT, CAMERA_WIDTH, OVERLAP = 200, 320, 40
CAMERAS_LEFT_TO_RIGHT = (4, 2, 1, 3, 5)
WIDTH = len(CAMERAS_LEFT_TO_RIGHT) * (CAMERA_WIDTH - OVERLAP) + OVERLAP
CLASS = {name: number for number, name in enumerate(CLASS_NAMES)}

_KERB, _ROAD_EDGE = 110, 128
# Width, height, the range of rows on which it stands, and its top speed in pixels a frame.
_MOVERS = {
    "car": (56, 24, (140, 195), 22),
    "truck": (84, 44, (150, 195), 14),
    "bus": (120, 42, (150, 195), 12),
    "pedestrian": (9, 26, (114, 127), 4),
    "cyclist": (18, 26, (132, 142), 9),
}

Image = NDArray[np.int32]


@dataclass(frozen=True)
class _Box:
    name: str
    left: int
    bottom: int
    width: int
    height: int
    speed: int = 0
    instance: int = 0


class Street:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)

        def between(low: int, high: int) -> int:
            return int(rng.integers(low, high))

        boxes = [_Box("building", x, _KERB, between(70, 140), between(40, 100)) for x in range(0, WIDTH, 130)]
        boxes += [
            _Box("vegetation", between(0, WIDTH), _KERB, between(30, 60), between(25, 55)) for _ in range(9)
        ]
        boxes += [_Box("lane marker", x, 166, 50, 4) for x in range(0, WIDTH, 110)]
        for x in range(between(20, 120), WIDTH, 210):
            boxes += [_Box("pole", x, _KERB + 6, 4, 64), _Box("sign", x - 7, _KERB - 50, 18, 16)]
        movers = []
        for instance, name in enumerate([*_MOVERS, *["car"] * 7, *["pedestrian"] * 5], start=1):
            width, height, rows, speed = _MOVERS[name]
            movers.append(
                _Box(name, between(0, WIDTH), between(*rows), width, height, between(-speed, speed), instance)
            )
        self._boxes = boxes + sorted(movers, key=lambda box: box.bottom)

    def panorama(self, step: int) -> tuple[Image, Image]:
        """Classes and instance ids."""
        classes = np.full((HEIGHT, WIDTH), CLASS["sky"], np.int32)
        classes[_KERB:], classes[_ROAD_EDGE:] = CLASS["sidewalk"], CLASS["road"]
        instances = np.zeros_like(classes)
        for box in self._boxes:
            left = (box.left + step * box.speed) % WIDTH
            area = np.s_[box.bottom - box.height : box.bottom, left : left + box.width]
            classes[area], instances[area] = CLASS[box.name], box.instance
        return classes, instances


def camera_columns(camera: int) -> slice:
    left = CAMERAS_LEFT_TO_RIGHT.index(camera) * (CAMERA_WIDTH - OVERLAP)
    return slice(left, left + CAMERA_WIDTH)


def coverage() -> NDArray[np.uint8]:
    """How many cameras see each pixel of the panorama."""
    counts = np.zeros((HEIGHT, WIDTH), np.uint8)
    for camera in CAMERAS_LEFT_TO_RIGHT:
        counts[:, camera_columns(camera)] += 1
    return counts
