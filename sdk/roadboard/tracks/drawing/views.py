"""The part of a frame that a picture shows, and at what size."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.images import Pixels
from roadboard.util.jit import kernel, u64

_LONGEST_SIDE = 960
_NARROWEST_CROP = 72
"""In the frame's pixels. Any closer, and nothing around the object could be recognized."""


class Box(NamedTuple):
    """Without its last row and column."""

    top: int
    bottom: int
    left: int
    right: int

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        tops, bottoms, lefts, rights = zip(*boxes, strict=True)
        return cls(min(tops), max(bottoms), min(lefts), max(rights))

    @classmethod
    def of_runs(cls, starts: NDArray[Any], ends: NDArray[Any], width: int) -> "Box":
        """Around flat offsets in reading order."""
        left, right = (starts % width).min(), ((ends - 1) % width).max() + 1
        if (starts // width != (ends - 1) // width).any():
            left, right = 0, width
        return cls(int(starts[0] // width), int((ends[-1] - 1) // width) + 1, int(left), int(right))


class View(NamedTuple):
    box: Box
    height: int
    width: int

    @classmethod
    def whole(cls, height: int, width: int) -> "View":
        scale = _LONGEST_SIDE / max(height, width)
        return cls(Box(0, height, 0, width), math.ceil(height * scale), math.ceil(width * scale))

    @classmethod
    def close_up(cls, box: Box, frame: tuple[int, ...], size: tuple[int, int], margin: float) -> "View":
        """Of the box and `margin` times its extent on each side, as large as fits in `size`."""
        extents = box.bottom - box.top, box.right - box.left
        step = max((1 + 2 * margin) * extent / side for extent, side in zip(extents, size, strict=True))
        step = max(step, _NARROWEST_CROP / size[1])
        spans = []
        for middle, side, limit in zip(
            (box.top + box.bottom, box.left + box.right), size, frame, strict=True
        ):
            length = min(math.ceil(step * side), limit)
            start = min(max(0, (middle - length) // 2), limit - length)
            spans += [start, start + length]
        shown = Box(*spans)
        lengths = shown.bottom - shown.top, shown.right - shown.left
        scale = min(side / length for side, length in zip(size, lengths, strict=True))
        return cls(shown, *(max(1, round(scale * length)) for length in lengths))

    def sample(self, values: NDArray[Any]) -> NDArray[Any]:
        """The frame's value at the middle of each of the picture's pixels."""
        top, bottom, left, right = self.box
        rows, columns = _middles(top, bottom, self.height), _middles(left, right, self.width)
        return np.ascontiguousarray(values[rows.astype(int)].take(columns.astype(int), axis=1))

    def photo(self, image: Pixels | None) -> Pixels | None:
        if image is None:
            return None
        top, bottom, left, right = self.box
        part = np.require(image[top:bottom, left:right], requirements=["C", "W"]).reshape(bottom - top, -1)
        out = np.empty((self.height, self.width, 3), np.uint8)
        _resample(part, *_taps(bottom - top, self.height), *_taps(right - left, self.width), out)
        return out

    def place(self, box: Box) -> Box:
        """A box of the frame in the picture."""
        top, bottom, left, right = self.box
        down, across = self.height / (bottom - top), self.width / (right - left)
        rows = (round((row - top) * down) for row in box[:2])
        return Box(*rows, *(round((column - left) * across) for column in box[2:]))


def _middles(start: int, stop: int, count: int) -> NDArray[np.float64]:
    return start + (np.arange(count) + 0.5) * ((stop - start) / count)


def _taps(length: int, count: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """A triangle filter, which widens as the image shrinks so that fine patterns do not shimmer."""
    reach, middles = max(1, length / count), _middles(0, length, count)[:, None] - 0.5
    places = np.floor(middles - reach) + 1 + np.arange(math.ceil(2 * reach))
    weights = np.maximum(1 - abs(places - middles) / reach, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return places.clip(0, length - 1).astype(np.uint32), weights.astype(np.float32)


@kernel
def _resample(
    image: NDArray[np.uint8],
    rows: NDArray[np.uint32],
    row_weights: NDArray[np.float32],
    columns: NDArray[np.uint32],
    column_weights: NDArray[np.float32],
    out: Pixels,
) -> None:
    line = np.empty(image.shape[1], np.float32)
    for y in range(len(rows)):
        line[:] = 0
        for tap in range(rows.shape[1]):
            source, weight = image[rows[y, tap]], row_weights[y, tap]
            for at in range(len(line)):
                line[at] += weight * source[at]
        for x in range(len(columns)):
            red = green = blue = np.float32(0.5)
            for tap in range(columns.shape[1]):
                at, weight = 3 * columns[x, tap], column_weights[x, tap]
                red += weight * line[u64(at)]
                green += weight * line[u64(at + 1)]
                blue += weight * line[u64(at + 2)]
            out[y, x, 0], out[y, x, 1], out[y, x, 2] = red, green, blue
