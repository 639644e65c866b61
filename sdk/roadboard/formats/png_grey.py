"""Decodes a PNG of one channel from one inflation. `Png.pixels` needs a second, by libpng's slower zlib."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.buffers import Allocate, fresh
from roadboard.formats.png import CORRUPT, GREY, PALETTE, Png, require_within_limits
from roadboard.util.jit import i64, item_bits, kernel, u64

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


def stored_pixels(png: Png, allocate: Allocate = fresh) -> NDArray[Any]:
    """The same as `png.pixels()`, to which it leaves the rarer kinds."""
    if png.interlaced or png.colour not in (GREY, PALETTE) or png.depth not in (8, 16):
        return png.pixels()
    require_within_limits(png.height, png.width)
    filtered = allocate("filtered rows", (png.filtered_size,), np.uint8)
    png.inflate(filtered)
    rows = filtered.reshape(png.height, -1)
    if rows[:, 0].max() > _PAETH:
        raise Problem(CORRUPT, "its pixel data does not decode")
    pixels = allocate("pixels", (png.height, png.width), f"u{png.depth // 8}")
    _unfilter(rows, pixels)
    return pixels


@kernel
def _unfilter(rows: NDArray[np.uint8], pixels: NDArray[Any]) -> None:
    """A pixel's high and low bytes are filtered apart, so each is a row of its own here."""
    size, width = item_bits(pixels) // 8, u64(pixels.shape[1])
    planes, errors = np.zeros((size, width), np.uint8), np.empty(width, np.uint8)
    for y in range(len(pixels)):
        kind, out = rows[y, 0], pixels[y]
        for byte in range(size):
            row, source = planes[byte], rows[y, 1 + byte :]  # `row` still holds the one above.
            for x in range(width):
                errors[x] = source[u64(size) * x]
            left = corner = 0
            if kind == _NONE:
                for x in range(width):
                    row[x] = errors[x]
            elif kind == _SUB:
                for x in range(width):
                    left += errors[x]
                    row[x] = left
            elif kind == _UP:
                for x in range(width):
                    row[x] += errors[x]
            elif kind == _AVERAGE:
                for x in range(width):
                    row[x] = left = i64(errors[x]) + (left + i64(row[x]) >> 1) & 255
            else:
                for x in range(width):
                    up = i64(row[x])
                    to_left, to_up, to_corner = (
                        abs(up - corner),
                        abs(left - corner),
                        abs(left + up - 2 * corner),
                    )
                    other = up if to_up <= to_corner else corner
                    nearest = left if to_left <= min(to_up, to_corner) else other
                    row[x] = left = i64(errors[x]) + nearest & 255
                    corner = up
        for x in range(width):
            out[x] = planes[0, x] if size == 1 else u64(planes[0, x]) << u64(8) | u64(planes[size - 1, x])
