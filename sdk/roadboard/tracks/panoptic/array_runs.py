"""Finds the runs of a caller's image in place, whatever its type and strides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.util.jit import i16, i64, inlined, item_bits, kernel, u64

_BYTE_STRIDE = 128
_SORTED_RUN_LENGTH = 32
"""Shorter runs take longer to sort into reading order than to find in that order."""


def split_runs(
    image: NDArray[Any], ends: NDArray[np.int32], wanted: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], NDArray[Any], NDArray[Any]]:
    """Cuts the `wanted` ones of these runs wherever the image changes.

    Returns each new run's end, the number of the run that it is from, and its first pixel's value.
    """
    # Equal bits are equal values, so one kernel for each size serves integers and floats.
    bits = image.view(f"u{image.itemsize}")
    bits.flags.writeable = False
    height, width = image.shape
    if abs(image.strides[1]) > abs(image.strides[0]):  # Transposed: along a row, each pixel misses the cache.
        changes = np.flatnonzero(bits.T[1:] != bits.T[:-1])
        if len(changes) * _SORTED_RUN_LENGTH < image.size:
            cuts = np.sort(changes % height * width + changes // height + 1).astype(np.int32)
            runs = np.searchsorted(ends, cuts)
            new_ends = np.sort(np.append(ends, cuts[wanted[runs] & (ends[runs] != cuts)]), kind="stable")
            firsts = np.divmod(np.append(0, new_ends[:-1]), width)
            return new_ends, np.searchsorted(ends, new_ends), image[firsts]
    new_ends, sources = np.empty((2, image.size), np.int32)
    values = np.empty(image.size, bits.dtype)
    count = _split(bits, ends, wanted, new_ends, sources, values)
    return new_ends[:count], sources[:count], values[:count].view(image.dtype)


@inlined
def _are_all(row: NDArray[Any], first: int, value: Any) -> bool:
    """A count compiles to a few vector steps."""
    count = i16(0)
    for step in range(_BYTE_STRIDE):
        count = i16(count + (row[u64(first + step)] == value))
    return count == _BYTE_STRIDE


@kernel
def _split(
    image: NDArray[Any],
    ends: NDArray[np.int32],
    wanted: NDArray[np.bool_],
    new_ends: NDArray[np.int32],
    sources: NDArray[np.int32],
    values: NDArray[Any],
) -> int:
    count = run = 0
    for y in range(len(image)):
        row, offset, x = image[y], y * image.shape[1], 0
        while x < len(row):
            end = i64(ends[run]) - offset
            value = values[count] = row[u64(x)]
            if wanted[run]:
                while item_bits(image) == 8 and x + _BYTE_STRIDE <= end and _are_all(row, x, value):
                    x += _BYTE_STRIDE
                while x + 8 <= end:
                    is_same = True
                    for step in range(8):
                        is_same &= row[u64(x + step)] == value
                    if not is_same:
                        break
                    x += 8
                while x < end and row[u64(x)] == value:
                    x += 1
            else:
                x = end
            new_ends[count], sources[count] = offset + x, run
            count += 1
            run += x == end
    return count
