"""Puts pictures, words and legends together on a white sheet."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from roadboard.dataset.images import Pixels
from roadboard.tracks.drawing.lettering import ink
from roadboard.tracks.drawing.painting import BLACK, DARK, WHITE, rgb
from roadboard.tracks.drawing.views import Box

TEXT_HEIGHT = 36
GAP = 12
_LONGEST_NAME = 48


class Panel(NamedTuple):
    pixels: Pixels
    label: str
    kind: str
    """The end of its file's name."""


def blank(height: int, width: int, colour: str = WHITE) -> Pixels:
    return np.tile(rgb(colour), (1, width, 1)).repeat(height, axis=0)


def words(text: str, height: int = TEXT_HEIGHT, colour: str = DARK, ground: str = WHITE) -> Pixels:
    shades = np.linspace(rgb(ground), rgb(colour), 256).round().astype(np.uint8)
    return np.asarray(shades.take(ink(text, height), axis=0))


def paste(pixels: Pixels, part: Pixels, top: int, left: int) -> None:
    """Moved inside where it would stick out, and cut off where it cannot fit."""
    part = part[: pixels.shape[0], : pixels.shape[1]]
    height, width, _ = part.shape
    top, left = max(0, min(top, pixels.shape[0] - height)), max(0, min(left, pixels.shape[1] - width))
    pixels[top : top + height, left : left + width] = part


def flow(rows: Iterable[Sequence[Pixels]], gap: int = GAP, widest: int = 1 << 30) -> Pixels:
    """Rows from the top left. A row goes on below where it would pass `widest`."""
    places, bottom, right = [], -gap, 0
    for row in rows:
        top, left = bottom + gap, 0
        for part in row:
            if left and left + part.shape[1] > widest:
                top, left = bottom + gap, 0
            places.append((part, top, left))
            bottom, right = max(bottom, top + part.shape[0]), max(right, left + part.shape[1])
            left += part.shape[1] + gap
    sheet = blank(max(bottom, 0), right)
    for place in places:
        paste(sheet, *place)
    return sheet


def legend(colours: Mapping[str, str], widest: int, height: int = TEXT_HEIGHT) -> Pixels:
    entries = []
    for meaning, colour in colours.items():
        side = 2 * height // 3
        entry = words(f"        {meaning[:_LONGEST_NAME]}  ", height)
        paste(entry, blank(side, side, DARK), height // 8, height)
        paste(entry, blank(side - 2, side - 2, colour), height // 8 + 1, height + 1)
        entries.append(entry[:, height - GAP // 2 :])
    return flow([entries], 4, widest)


def frame_box(pixels: Pixels, box: Box, colour: str, tag: str) -> None:
    """A rectangle a little outside of the box, with a tag on its corner."""
    top, bottom, left, right = box
    for margin, shade in ((14, BLACK), (13, colour), (12, colour), (11, colour), (10, BLACK)):
        rows = slice(max(top - margin, 0), min(bottom + margin, pixels.shape[0]))
        columns = slice(max(left - margin, 0), min(right + margin, pixels.shape[1]))
        inside = pixels[rows, columns]
        inside[[0, -1]] = inside[:, [0, -1]] = rgb(shade)
    paste(pixels, tag_of(tag, colour), top - 14 - 28, left - 14)


def tag_of(text: str, colour: str) -> Pixels:
    is_light = rgb(colour) @ np.array([0.3, 0.6, 0.1]) > 128
    return words(f" {text} ", 28, BLACK if is_light else WHITE, colour)


def titled(panel: Panel, height: int = TEXT_HEIGHT) -> Pixels:
    return flow([[words(panel.label, height)], [panel.pixels]], gap=4)


def with_margin(sheet: Pixels) -> Pixels:
    page = blank(sheet.shape[0] + 2 * GAP, sheet.shape[1] + 2 * GAP)
    paste(page, sheet, GAP, GAP)
    return page
