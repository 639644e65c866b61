"""Finds the palette of an image that has few values, such as 8-bit scores that were divided by 255."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.formats.buffers import Allocate
from roadboard.util.jit import kernel, u64

MOST_ENTRIES = 4096
_SLOT_BITS = 15
_GOLDEN = 0x9E3779B97F4A7C15
_LEAST_REPEATS = 8
_UNSAMPLED = 4
"""A palette may be this many times the sample's. More are a sign of values that each come once."""


def find_palette(
    image: NDArray[Any], rows: NDArray[np.int64], most: int, allocate: Allocate
) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The values in order, and each pixel's index. None unless those rows promise that it pays."""
    palette, numbers = np.empty(most, image.dtype), allocate("palette numbers", image.shape, np.uint16)
    sampled = _number_values(image, rows, palette[: len(rows) * image.shape[1] // _LEAST_REPEATS], numbers)
    count = sampled and _number_values(image, np.arange(len(image)), palette[: _UNSAMPLED * sampled], numbers)
    if not count:
        return None
    order = np.argsort(palette[:count])
    ranks = np.argsort(order).astype(np.uint8 if count <= 256 else np.uint16)
    indices = allocate("palette indices", image.shape, ranks.dtype)
    look_up(ranks, numbers, indices)
    return palette[order], indices


@kernel
def look_up(table: NDArray[Any], indices: NDArray[Any], out: NDArray[Any]) -> None:
    """`np.take` would first copy the indices to 64 bits. They must lie within the table."""
    for y in range(len(out)):
        source, target = indices[y], out[y]
        for x in range(u64(len(target))):
            target[x] = table[source[x]]


@kernel
def _number_values(
    image: NDArray[Any], rows: NDArray[np.int64], palette: NDArray[Any], numbers: NDArray[np.uint16]
) -> int:
    """Numbers the values as they first come, and returns their count, or 0 if the palette is too short."""
    slots, count = np.full(1 << _SLOT_BITS, MOST_ENTRIES, np.uint16), 0
    for y in rows:
        source, target = image[y], numbers[y]
        for x in range(u64(len(source))):
            value = source[x]
            slot = u64(value) * u64(_GOLDEN) >> u64(64 - _SLOT_BITS)
            while slots[slot] != MOST_ENTRIES and palette[slots[slot]] != value:
                slot = (slot + u64(1)) & u64(len(slots) - 1)
            if slots[slot] == MOST_ENTRIES:
                if count == len(palette):
                    return 0
                slots[slot], palette[count] = count, value
                count += 1
            target[x] = slots[slot]
    return count
