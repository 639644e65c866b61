"""From a label's PNG, however it was saved, to its runs of road, obstacle and void."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.buffers import ReusedBuffers
from roadboard.formats.png import PALETTE, Png
from roadboard.formats.png_grey import stored_pixels
from roadboard.formats.rle import runs_of
from roadboard.tracks.obstacle.label_values import VALUE_COUNT, LabelValues


class Kind(IntEnum):
    UNKNOWN = 0
    VOID = 1
    ROAD = 2
    OBSTACLE = 3


class LabelRuns(NamedTuple):
    """Flat offsets, in reading order and cut at the end of each row."""

    starts: NDArray[Any]
    ends: NDArray[Any]
    kinds: NDArray[Any]
    height: int
    width: int


def kinds_by_value(values: LabelValues) -> NDArray[np.uint8]:
    kinds = np.full(VALUE_COUNT, Kind.UNKNOWN, np.uint8)
    for kind, listed in (
        (Kind.VOID, values.void),
        (Kind.ROAD, values.road),
        (Kind.OBSTACLE, values.obstacle),
    ):
        kinds[list(listed)] = kind
    return kinds


def runs_of_kinds(ends: NDArray[np.int32], kinds: NDArray[Any], height: int, width: int) -> LabelRuns:
    """Joins the neighbours in a row that are of one kind."""
    is_last = np.append(kinds[:-1] != kinds[1:], True) | (ends % width == 0)
    ends = ends[is_last]
    return LabelRuns(np.append(0, ends[:-1]).astype(np.int32), ends, kinds[is_last], height, width)


class LabelReader:
    """Reads the labels of one import, from any thread.

    A palette, 1-bit or 16-bit PNG stores other numbers than the 8-bit greys that it shows, and either may be
    the labels: a program stores its labels as indices, and an image tool keeps what is shown. The numbers
    count, unless only the greys make sense.
    """

    def __init__(self, values: LabelValues) -> None:
        self.found: set[int] = set()
        """All the values that were read."""
        self._kinds = kinds_by_value(values)
        self._buffers = ReusedBuffers()
        self._prefers_greys = self._has_read_greys = False
        self.has_doubted = False
        """Whether a file made sense both ways, and its numbers were taken."""

    def read(self, data: bytes) -> LabelRuns:
        png = Png.parse(data)
        ends, numbers = runs_of(_one_channel(stored_pixels(png, self._buffers)))
        values = self._labels_among(numbers, _greys(png, numbers))
        self.found.update(np.unique(values).tolist())
        kinds = self._kinds[values]
        if (kinds == Kind.UNKNOWN).any():
            unknown = ", ".join(map(str, np.unique(values[kinds == Kind.UNKNOWN])[:3]))
            raise Problem("Labels with values that this format does not have", unknown)
        return runs_of_kinds(ends, kinds, png.height, png.width)

    def reconsider(self) -> bool:
        """Whether to read all files again, since some have shown that the doubtful ones mean their greys."""
        if self._prefers_greys or not (self._has_read_greys and self.has_doubted):
            return False
        self._prefers_greys, self.has_doubted, self.found = True, False, set()
        return True

    def _labels_among(self, numbers: NDArray[Any], greys: NDArray[Any] | None) -> NDArray[Any]:
        if greys is None or (self._kinds[greys] == self._kinds[numbers]).all():
            return numbers
        # No one would draw a class in a grey of 1, which looks black.
        is_undrawn = (greys == 1).any()
        if (self._kinds[greys] == Kind.UNKNOWN).any():
            return greys if is_undrawn and (self._kinds[numbers] == Kind.UNKNOWN).any() else numbers
        if self._prefers_greys or is_undrawn or (self._kinds[numbers] == Kind.UNKNOWN).any():
            self._has_read_greys = True
            return greys
        self.has_doubted = True
        return numbers


def _greys(png: Png, numbers: NDArray[Any]) -> NDArray[Any] | None:
    """Each run's 8-bit grey, if each number has a grey of its own."""
    if png.colour != PALETTE:
        greys, rest = np.divmod(numbers.astype(np.int64) * 255, (1 << png.depth) - 1)
        return None if rest.any() else greys
    if 3 * (int(numbers.max()) + 1) > len(png.palette):
        return None
    colours = np.frombuffer(png.palette, np.uint8)[3 * numbers[:, None] + np.arange(3)]
    keeps_apart = len(np.unique(colours[:, 0])) == len(np.unique(numbers))
    return colours[:, 0] if keeps_apart and (colours == colours[:, :1]).all() else None


def _one_channel(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if alpha.min() != alpha.max():
            raise Problem("Labels with transparent parts, which could be road or void")
    if (pixels != pixels[..., :1]).any():
        raise Problem("Labels in colour, where each pixel should be one number")
    return pixels[..., 0]
