"""Label PNGs as runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.errors import Problem
from roadboard.formats.png import CORRUPT, Png
from roadboard.formats.rle import Runs, runs_of
from roadboard.tracks.stq.png_unfilter import (
    BAD_FILTER,
    SCAN_PADDING,
    unfilter_grey16,
    unfilter_rgb,
    unfilter_rgba,
)

_UNFILTER = {2: unfilter_grey16, 3: unfilter_rgb, 4: unfilter_rgba}
"""By the bytes of a pixel."""


def require_size_of(frame: Frame, png: Png) -> None:
    if (png.height, png.width) != (frame.height, frame.width):
        sizes = f"{png.width}x{png.height} instead of {frame.width}x{frame.height}"
        raise Problem("Images of the wrong size", sizes)


class RunDecoder:
    """Decodes PNGs into buffers that it reuses, so a result lasts until the next call."""

    def __init__(self) -> None:
        self._filtered = np.empty(0, np.uint8)
        self._ends, self._values = np.empty(0, np.int32), np.empty(0, np.uint8)

    def decode(self, png: Png) -> Runs:
        """For 16-bit grey."""
        return runs_of(png.pixels()) if png.interlaced else Runs(*self.unfilter(png, 2))

    def unfilter(self, png: Png, size: int) -> tuple[NDArray[np.int32], NDArray[Any]]:
        """The runs' ends and values of a PNG that is not interlaced, and has `size` bytes a pixel."""
        pixels, value_type = png.height * png.width, np.dtype(np.uint16 if size == 2 else np.uint32)
        if len(self._filtered) < (room := size * pixels + png.height + SCAN_PADDING):
            self._filtered = np.empty(room, np.uint8)
        if len(self._ends) < pixels or self._values.dtype != value_type:
            self._ends, self._values = np.empty(pixels, np.int32), np.empty(pixels, value_type)
        png.inflate(self._filtered)
        runs = self._ends, self._values
        count = _UNFILTER[size](self._filtered, png.height, png.width, runs)
        if count == BAD_FILTER:
            raise Problem(CORRUPT, "a row has an unknown filter")
        return self._ends[:count], self._values[:count]
