"""Label PNGs as runs."""

import numpy as np

from roadboard.errors import Problem
from roadboard.formats.png import CORRUPT, Png
from roadboard.formats.rle import Runs, runs_of
from roadboard.tracks.stq.png_unfilter import BAD_FILTER, SCAN_PADDING, unfilter_to_runs


class RunDecoder:
    """Decodes 16-bit grey PNGs into buffers that it reuses, so a result lasts until the next call."""

    def __init__(self) -> None:
        self._words = np.empty(0, np.uint64)
        self._filtered = self._words.view(np.uint8)
        self._runs = Runs(np.empty(0, np.int32), np.empty(0, np.uint16))

    def decode(self, png: Png) -> Runs:
        if png.interlaced:
            return runs_of(png.pixels())
        self._make_room(png)
        png.inflate(self._filtered)
        ends, values = self._runs
        count = unfilter_to_runs(self._filtered, self._words, png.height, png.width, ends, values)
        if count == BAD_FILTER:
            raise Problem(CORRUPT, "a row has an unknown filter")
        return Runs(ends[:count], values[:count])

    def _make_room(self, png: Png) -> None:
        pixels = png.height * png.width
        if len(self._filtered) < (size := 2 * pixels + png.height + SCAN_PADDING):
            self._words = np.empty(size // 8 + 1, np.uint64)
            self._filtered = self._words.view(np.uint8)
        if len(self._runs.ends) < pixels:
            self._runs = Runs(np.empty(pixels, np.int32), np.empty(pixels, np.uint16))
