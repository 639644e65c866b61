"""Turns label images into a gallery's small PNG files."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.diagnostics import Picture

Colours = NDArray[np.uint8]
Window = tuple[slice, slice]

_WIDEST = 640
_SMALLEST_CROP = 160


def palette(colours: Iterable[str]) -> Colours:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def whole(shape: tuple[int, ...]) -> Window:
    return _thinned(0, shape[0], 0, shape[1])


def around(mask: NDArray[np.bool_], margin: float) -> Window:
    """A view of the mask's pixels, with `margin` times their extent on each side."""
    if not mask.any():
        return whole(mask.shape)
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    height, width = ((1 + 2 * margin) * (each[-1] + 1 - each[0]) for each in (rows, columns))
    width = max(width, 1.5 * height, _SMALLEST_CROP)
    spans = []
    for held, wanted, limit in zip(
        (rows, columns), (max(height, width / 2.5), width), mask.shape, strict=True
    ):
        length = min(math.ceil(wanted), limit)
        start = min(max(0, int(held[0] + held[-1] + 1 - length) // 2), limit - length)
        spans += [start, start + length]
    return _thinned(*spans)


def _thinned(top: int, bottom: int, left: int, right: int) -> Window:
    step = math.ceil(max(right - left, bottom - top) / _WIDEST)
    return slice(top, bottom, step), slice(left, right, step)


def outlined(colours: Colours, regions: NDArray[Any]) -> Colours:
    """With a white line wherever `regions` changes."""
    is_edge = np.zeros(regions.shape, bool)
    is_edge[:, 1:] = regions[:, 1:] != regions[:, :-1]
    is_edge[1:] |= regions[1:] != regions[:-1]
    return np.where(is_edge[..., None], np.uint8(255), colours)


def album(images: dict[str, bytes]) -> Callable[[Colours, str, str], Picture]:
    """A function that adds a picture to `images`, given its pixels, label and description."""

    def add(pixels: Colours, label: str, description: str) -> Picture:
        name = f"{len(images) + 1}.png"
        images[name] = bytes(
            imagecodecs.png_encode(np.ascontiguousarray(pixels), level=6, filter=imagecodecs.PNG.FILTER.UP)
        )
        return Picture(name, label, description, pixels.shape[1], pixels.shape[0])

    return add
