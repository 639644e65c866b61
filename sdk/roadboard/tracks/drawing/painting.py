"""Lays colours and outlines over a camera image."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.images import Pixels
from roadboard.util.jit import kernel

# For readers who are colour-blind too, these stay apart from each other and from every grey.
BLUE, RED, YELLOW, INDIGO = "#41b0ff", "#f54a0c", "#ffee4a", "#4a28d6"
WHITE, GREY, DARK, BLACK = "#ffffff", "#737a85", "#20242b", "#000000"


class Tint(NamedTuple):
    colour: str
    opacity: float = 1.0
    """Over a camera image. Without one, the colour is solid."""


def rgb(colour: str) -> NDArray[np.uint8]:
    return np.array(list(bytes.fromhex(colour[1:])), np.uint8)


def palette(tints: Sequence[Tint]) -> NDArray[np.uint8]:
    """Red, green, blue and opacity."""
    return np.array([[*rgb(colour), round(255 * opacity)] for colour, opacity in tints], np.uint8)


def paint(codes: NDArray[Any], colours: NDArray[np.uint8], photo: Pixels | None, *, grey: bool) -> Pixels:
    """Each pixel in its row of a `palette`. On a `grey` photo, no colour can be mistaken for one of ours."""
    if photo is None:
        return np.ascontiguousarray(colours[:, :3]).take(codes, axis=0)
    out = np.empty_like(photo)
    _blend(
        codes.astype(np.uint8, copy=False).ravel(), colours, photo.reshape(-1, 3), grey, out.reshape(-1, 3)
    )
    return out


@kernel
def _blend(
    codes: NDArray[np.uint8], colours: NDArray[np.uint8], photo: Pixels, grey: bool, out: Pixels
) -> None:
    for at in range(len(codes)):
        code = codes[at]
        opacity = np.int32(colours[code, 3])
        # Shadows are lifted and highlights held back, so that both dark and bright marks stand out.
        lightness = 40 + ((56 * photo[at, 0] + 110 * photo[at, 1] + 22 * photo[at, 2]) >> 8)
        for channel in range(3):
            # The photo's lowest bits are noise, and would only swell the file.
            under = (lightness if grey else np.int32(photo[at, channel])) & 0xFC
            out[at, channel] = (opacity * colours[code, channel] + (255 - opacity) * under) // 255


def edges(regions: NDArray[Any]) -> NDArray[np.bool_]:
    """A line of one pixel wherever `regions` changes."""
    is_edge = np.zeros(regions.shape, bool)
    is_edge[:, 1:] = regions[:, 1:] != regions[:, :-1]
    is_edge[1:] |= regions[1:] != regions[:-1]
    return is_edge


def fill(pixels: Pixels, mask: NDArray[np.bool_], colour: str) -> None:
    pixels.reshape(-1, 3)[np.flatnonzero(mask)] = rgb(colour)


def outline(pixels: Pixels, shapes: Sequence[tuple[NDArray[np.bool_], str]], thickness: int = 2) -> None:
    """Around each mask in its colour. A dark rim sets the lines off from a bright photo."""
    covered = np.logical_or.reduce([mask for mask, _ in shapes])
    fill(pixels, _grown(covered, thickness + 1) & ~covered, BLACK)
    for mask, colour in shapes:
        fill(pixels, _grown(mask, thickness) & ~covered, colour)


def _grown(mask: NDArray[np.bool_], steps: int) -> NDArray[np.bool_]:
    for _ in range(steps):
        before, mask = mask, mask.copy()
        mask[1:] |= before[:-1]
        mask[:-1] |= before[1:]
        mask[:, 1:] |= before[:, :-1]
        mask[:, :-1] |= before[:, 1:]
    return mask
