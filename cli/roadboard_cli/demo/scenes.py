"""Draws a street as a panorama, which five overlapping cameras look at."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.panoptic.classes import CLASS_NAMES
from roadboard_cli.demo import photos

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
_COLOURS = {
    "vegetation": photos.LEAVES,
    "lane marker": photos.PAINT,
    "pole": (110, 114, 120),
    "sign": (30, 90, 180),
}
_WALLS = ((188, 126, 100), (214, 200, 172), (158, 162, 170), (198, 170, 130))
_GLASS = 62, 84, 108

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

    def area(self, step: int) -> tuple[slice, slice]:
        left = (self.left + step * self.speed) % WIDTH
        return np.s_[self.bottom - self.height : self.bottom, left : left + self.width]

    def painted(self) -> photos.Canvas:
        rows, columns = np.mgrid[: self.height, : self.width]
        down, across, kind = rows / self.height, columns / self.width, self.instance or self.left // 130
        colour = _COLOURS.get(self.name) or photos.BODYWORK[kind % len(photos.BODYWORK)]
        if self.name == "building":
            colour = _WALLS[kind % len(_WALLS)]
        canvas = np.asarray((1.08 - 0.25 * down)[..., None] * colour, np.float32)
        if self.name == "building":
            canvas[(rows % 14 > 5) & (columns % 13 > 6) & (columns < self.width - 4)] = _GLASS
        elif self.name == "vegetation":
            canvas *= 1 + 0.25 * photos.mottle(self.height, self.width, 3, 3)
        elif self.name == "sign":
            canvas[(abs(down - 0.45) < 0.12) & (abs(across - 0.48) < 0.3)] = photos.PAINT
        elif self.name in ("pedestrian", "cyclist"):
            canvas[down < 0.2], canvas[down > 0.58] = (214, 168, 136), (44, 52, 78)
        elif self.instance:
            canvas[(abs(down - 0.25) < 0.15) & (abs(across - 0.5) < 0.42) & (columns % 16 > 1)] = _GLASS
            wheels = np.hypot(rows - self.height + 6, abs(columns - self.width / 2) - 0.3 * self.width)
            canvas[wheels < 6], canvas[wheels < 2.5] = (22, 22, 24), (170, 170, 176)
        return canvas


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
            area = box.area(step)
            classes[area], instances[area] = CLASS[box.name], box.instance
        return classes, instances

    def paintings(self, steps: int) -> Iterator[photos.Canvas]:
        """What the panorama looks like at each step."""
        ground, painted = photos.sky(HEIGHT, WIDTH, _KERB), [box.painted() for box in self._boxes]
        ground[_KERB:], ground[_ROAD_EDGE - 2 :] = (176, 170, 160), (206, 202, 196)
        ground[_ROAD_EDGE:] = photos.ASPHALT + 3 * photos.mottle(HEIGHT - _ROAD_EDGE, WIDTH, 6, 20)
        for step in range(steps):
            canvas = ground.copy()
            for box, pixels in zip(self._boxes, painted, strict=True):
                seen = canvas[box.area(step)]
                seen[:] = pixels[:, : seen.shape[1]]
            yield canvas


def camera_columns(camera: int) -> slice:
    left = CAMERAS_LEFT_TO_RIGHT.index(camera) * (CAMERA_WIDTH - OVERLAP)
    return slice(left, left + CAMERA_WIDTH)


def coverage() -> NDArray[np.uint8]:
    """How many cameras see each pixel of the panorama."""
    counts = np.zeros((HEIGHT, WIDTH), np.uint8)
    for camera in CAMERAS_LEFT_TO_RIGHT:
        counts[:, camera_columns(camera)] += 1
    return counts
