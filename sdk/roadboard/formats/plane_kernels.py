"""Turns an image of unsigned integers into byte planes and back, a row at a time so that it stays in cache.

obstacle.proto describes the steps. Each is a loop of its own, since the compiler can then vectorise it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.util.jit import inlined, item_bits, kernel, u64

PAIR = 16
"""The bytes in two words, whose lengths share a byte. Rows are padded to a multiple of it."""

_MASKS = np.array([(1 << 8 * min(length, 8)) - 1 for length in range(16)], np.uint64)
_ADVANCES = np.array([length if length <= 8 else 1 << 32 for length in range(16)], np.uint64)
"""A length that no word can have leads past the end of any plane."""


def words_at_each_byte(data: memoryview) -> NDArray[np.uint64]:
    return np.ndarray((len(data) - 7,), np.uint64, data, strides=(1,))


@inlined
def _swap_bits(word: int, mask: int, distance: int) -> int:
    differing = (word ^ word >> u64(distance)) & u64(mask)
    return word ^ differing ^ differing << u64(distance)


@inlined
def _transposed(word: int) -> int:
    """As a matrix of 8 by 8 bits."""
    word = _swap_bits(word, 0x00AA00AA00AA00AA, 7)
    word = _swap_bits(word, 0x0000CCCC0000CCCC, 14)
    return _swap_bits(word, 0x00000000F0F0F0F0, 28)


@inlined
def _rows_above(image: NDArray[Any], y: int, order: int, zeros: NDArray[Any]) -> tuple[Any, Any]:
    """Twice the first less the second is the prediction."""
    near = image[y - 1] if min(y, order) > 0 else zeros
    return near, image[y - 2] if min(y, order) > 1 else near


@kernel
def split(
    image: NDArray[Any],
    rows: NDArray[np.int64],
    vertical: int,
    horizontal: int,
    shift: int,
    is_packed: NDArray[np.bool_],
    lengths: NDArray[np.uint8],
    planes: NDArray[np.uint64],
    planes_by_byte: NDArray[np.uint64],
) -> NDArray[np.uint64]:
    """Writes those rows to `planes`, and returns the byte at which each plane ends there.

    `lengths` is planes by rows by pairs of words. `planes` has twice as many words, and is flat.
    """
    bits, width = item_bits(image), u64(image.shape[1])
    pairs, count, down = u64(lengths.shape[2]), u64(2 * lengths.shape[2]), u64(shift & bits - 1)
    zeros, errors = np.zeros(width, image.dtype), np.zeros(width + u64(1), image.dtype)
    codes = np.zeros(8 * count, image.dtype)
    row_bytes = np.empty((bits // 8, 8 * count), np.uint8)
    row_words, sizes = row_bytes.view(np.uint64), np.empty(count, np.uint8)
    ends = np.arange(bits // 8).astype(np.uint64) * u64(PAIR * lengths[0].size)
    left_mask = u64(-horizontal)
    for number, y in enumerate(rows):
        row = image[y]
        near, far = _rows_above(image, y, vertical, zeros)
        for x in range(width):
            errors[x + u64(1)] = u64(row[x]) - u64(2) * u64(near[x]) + u64(far[x])
        for x in range(width):
            error = image.dtype.type(u64(errors[x + u64(1)]) - (u64(errors[x]) & left_mask))
            sign = u64(error) >> u64(bits - 1)
            magnitude = image.dtype.type(u64(error) ^ (u64(0) - sign))
            codes[x] = u64(magnitude) >> down << u64(1) | sign
        for plane in range(bits // 8):
            plane_bytes, words, end = row_bytes[plane], row_words[plane], ends[plane]
            for x in range(u64(8) * count):
                plane_bytes[x] = u64(codes[x]) >> u64(8 * plane & bits - 1)
            if is_packed[plane]:
                for n in range(count):
                    words[n] = word = _transposed(words[n])
                    size = u64(0)
                    for byte in range(8):
                        size += u64(word >> u64(8 * byte) != u64(0))
                    sizes[n] = size
                for n in range(count):
                    planes_by_byte[end] = words[n]
                    end += u64(sizes[n])
                row_lengths = lengths[plane, number]
                for n in range(pairs):
                    row_lengths[n] = sizes[u64(2) * n] | sizes[u64(2) * n + u64(1)] << 4
            else:
                for n in range(count):
                    planes[(end >> u64(3)) + n] = words[n]
                end += u64(8) * count
            ends[plane] = end
    return ends


@kernel
def join(
    image: NDArray[Any],
    vertical: int,
    horizontal: int,
    shift: int,
    is_packed: NDArray[np.bool_],
    lengths: NDArray[np.uint8],
    planes: NDArray[np.uint64],
    packed_by_byte: NDArray[np.uint64],
    positions: NDArray[np.uint64],
) -> None:
    """Fills the image. It stays within its arrays whatever they hold.

    A packed plane is read from its entry in `positions`, which is moved to where the plane ends. The others
    come from `planes`, which is planes by rows by words.
    """
    bits, width = item_bits(image), u64(image.shape[1])
    pairs, count, up = u64(lengths.shape[2]), u64(2 * lengths.shape[2]), u64(shift & bits - 1)
    zeros, errors = np.zeros(width, image.dtype), np.empty(width, image.dtype)
    row_bytes = np.empty((bits // 8, 8 * count), np.uint8)
    row_words, last = row_bytes.view(np.uint64), u64(len(packed_by_byte) - 1)
    for y in range(len(image)):
        for plane in range(bits // 8):
            words = row_words[plane]
            if is_packed[plane]:
                at, row_lengths = positions[plane], lengths[plane, y]
                for n in range(pairs):
                    first, second = u64(row_lengths[n]) & u64(15), u64(row_lengths[n]) >> u64(4)
                    words[u64(2) * n] = packed_by_byte[min(at, last)] & _MASKS[first]
                    at += _ADVANCES[first]
                    words[u64(2) * n + u64(1)] = packed_by_byte[min(at, last)] & _MASKS[second]
                    at += _ADVANCES[second]
                positions[plane] = at
                for n in range(count):
                    words[n] = _transposed(words[n])
            else:
                whole = planes[plane, y]
                for n in range(count):
                    words[n] = whole[n]
        for x in range(width):
            code = u64(0)
            for plane in range(bits // 8):
                code |= u64(row_bytes[plane, x]) << u64(8 * plane)
            errors[x] = (code >> u64(1) ^ u64(0) - (code & u64(1))) << up
        if horizontal:
            total = u64(0)
            for x in range(width):
                total += u64(errors[x])
                errors[x] = total
        row = image[y]
        near, far = _rows_above(image, y, vertical, zeros)
        for x in range(width):
            row[x] = u64(errors[x]) + u64(2) * u64(near[x]) - u64(far[x])
