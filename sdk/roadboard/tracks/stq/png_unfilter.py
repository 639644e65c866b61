"""Undoes the filters of a PNG straight into runs, without making the image.

Under every filter a pixel is a function of its residual and of three neighbours: left, above and
above-left. When a step leaves the neighbours as it found them, the following pixels are equal until
the residual or the row above changes. So the work is per run, plus a word-wise scan of the residuals.

A pixel is an integer of `size` bytes, in the order of the file. `size` is a constant in each kernel.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from roadboard.util.jit import i64, inlined, kernel, u64

BAD_FILTER = -1
SCAN_PADDING = 64
"""Bytes that the scan may read past the image."""

_Runs = tuple[NDArray[np.int32], NDArray[Any]]
_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_LOW_BITS, _HIGH_BITS = 0x7F7F7F7F, 0x80808080


@inlined
def _paeth(left: int, above: int, corner: int) -> int:
    from_left, from_above = abs(above - corner), abs(left - corner)
    from_corner = abs(left + above - 2 * corner)
    nearer = above if from_above <= from_corner else corner
    return left if from_left <= min(from_above, from_corner) else nearer


@inlined
def _predict(filter_type: int, left: int, above: int, corner: int, size: int) -> int:
    """Filters work on each byte apart."""
    if filter_type == _PAETH:
        if above == corner:
            return left
        if left == corner:
            return above
        pixel = 0
        for byte in range(size):
            shift = 8 * byte
            pixel |= _paeth(left >> shift & 255, above >> shift & 255, corner >> shift & 255) << shift
        return pixel
    if filter_type == _UP:
        return above
    if filter_type == _SUB:
        return left
    if filter_type == _AVERAGE:
        return (left & above) + ((left ^ above) >> 1 & _LOW_BITS)
    return 0


@inlined
def _repeats_until(words: NDArray[np.uint64], start: int, stop: int, high: int, low: int) -> int:
    """The offset of the first byte from `start` that breaks the pattern high, low, high, ..., or `stop`."""
    pattern = u64(high << 8 | low if start & 1 else low << 8 | high) * u64(0x0001000100010001)
    word = u64(start >> 3)
    last = u64(stop >> 3)
    difference = (words[word] ^ pattern) & (~u64(0) << u64(8 * (start & 7)))
    if not difference:
        word += u64(1)
        while word <= last and not (
            (words[word] ^ pattern)
            | (words[word + u64(1)] ^ pattern)
            | (words[word + u64(2)] ^ pattern)
            | (words[word + u64(3)] ^ pattern)
        ):
            word += u64(4)
        while word <= last and words[word] == pattern:
            word += u64(1)
        if word > last:
            return stop
        difference = words[word] ^ pattern
    return min(stop, i64(word) * 8 + (i64(trailing_zeros(difference)) >> 3))


@inlined
def _pixel_repeats_until(
    filtered: NDArray[np.uint8], words: NDArray[np.uint64], start: int, stop: int, size: int
) -> int:
    """The offset of the first byte after the pixel at `start` that does not repeat it, or `stop`."""
    at = start + size
    while at < stop and filtered[u64(at)] == filtered[u64(at - size)]:
        at += 1
        if not at & 7 and at - start >= 24:  # Three words hold a whole number of pixels.
            while at + 8 <= stop and words[u64(at >> 3)] == words[u64((at >> 3) - 3)]:
                at += 8
    return at


@inlined
def _unfilter_row(
    filter_type: int,
    filtered: NDArray[np.uint8],
    words: NDArray[np.uint64],
    y: int,
    width: int,
    ends: NDArray[np.int32],
    values: NDArray[Any],
    above_run: int,
    count: int,
    size: int,
) -> int:
    """Appends the row's runs to the `count` so far, of which the row above begins at `above_run`."""
    row = y * (size * width + 1) + 1
    # Without a row above, or a use for it, it is one run of zeros.
    above, above_end = 0, 0 if y and filter_type >= _UP else width
    left = corner = x = repeat_end = 0
    while x < width:
        if x == above_end:
            above, above_end = i64(values[u64(above_run)]), ends[u64(above_run)] - (y - 1) * width
            above_run += 1
        at, residual = row + size * x, 0
        for byte in range(size):
            residual = residual << 8 | i64(filtered[u64(at + byte)])
        predicted = _predict(filter_type, left, above, corner, size)
        value = (predicted & _LOW_BITS) + (residual & _LOW_BITS) ^ (predicted ^ residual) & _HIGH_BITS

        # Written always and kept only at a change, since a branch here could not be predicted.
        ends[u64(count)], values[u64(count)] = y * width + x, left
        count += (value != left) & (x != 0)

        if filter_type == _AVERAGE:
            is_steady = value == left and above == corner
        elif filter_type in (_SUB, _PAETH):  # Below one run, both predict the left pixel.
            is_steady = not residual
        else:
            is_steady = True
        if is_steady:
            if repeat_end <= x:
                if size == 2 or not residual:
                    stop = _repeats_until(words, at, row + size * width, residual >> 8, residual & 255)
                else:
                    stop = _pixel_repeats_until(filtered, words, at, row + size * width, size)
                repeat_end = i64(u64(stop - row) // u64(size))
            x = min(repeat_end, above_end)
        else:
            x += 1
        left, corner = value, above
    ends[u64(count)], values[u64(count)] = (y + 1) * width, left
    return count + 1


@inlined
def _unfilter(
    filtered: NDArray[np.uint8], words: NDArray[np.uint64], height: int, width: int, runs: _Runs, size: int
) -> int:
    """Writes each run's value and the flat pixel offset of its end; every row ends a run.

    `words` is `filtered` seen as little-endian 64-bit words. Returns the number of runs, or BAD_FILTER.
    """
    ends, values = runs
    count = row_start = 0
    for y in range(height):
        filter_type = filtered[u64(y * (size * width + 1))]
        above_run, row_start = row_start, count
        # The two common filters get loops of their own.
        if filter_type == _UP:
            count = _unfilter_row(_UP, filtered, words, y, width, ends, values, above_run, count, size)
        elif filter_type == _PAETH:
            count = _unfilter_row(_PAETH, filtered, words, y, width, ends, values, above_run, count, size)
        elif filter_type < _PAETH:
            count = _unfilter_row(
                filter_type, filtered, words, y, width, ends, values, above_run, count, size
            )
        else:
            return BAD_FILTER
    return count


@kernel
def unfilter_grey16(
    filtered: NDArray[np.uint8], words: NDArray[np.uint64], height: int, width: int, runs: _Runs
) -> int:
    return _unfilter(filtered, words, height, width, runs, 2)


@kernel
def unfilter_rgb(
    filtered: NDArray[np.uint8], words: NDArray[np.uint64], height: int, width: int, runs: _Runs
) -> int:
    return _unfilter(filtered, words, height, width, runs, 3)


@kernel
def unfilter_rgba(
    filtered: NDArray[np.uint8], words: NDArray[np.uint64], height: int, width: int, runs: _Runs
) -> int:
    return _unfilter(filtered, words, height, width, runs, 4)
