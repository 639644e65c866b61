"""Counts the fields of a frame before protobuf parses it, where each takes many times its bytes."""

import numpy as np
from numpy.typing import NDArray

from roadboard.formats.protobuf_wire import FIXED32, FIXED64, LENGTH, VARINT
from roadboard.util.jit import i64, inlined, kernel

_LABEL_TAG, _ENTRY_TAG = 1 << 3 | LENGTH, 3 << 3 | LENGTH


@inlined
def _varint(data: NDArray[np.uint8], position: int, end: int) -> tuple[int, int]:
    """Its value, and the position after it, which is past `end` if it is cut off or too long."""
    value = 0
    for index in range(min(10, end - position)):
        byte = i64(data[position + index])
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    return 0, end + 1


@kernel
def count_fields(data: NDArray[np.uint8]) -> tuple[int, int, bool]:
    """Its fields at every depth, how many of them are entries of the id mapping, and whether it is whole."""
    ends = np.full(3, len(data))  # Of the frame, its label and an entry.
    fields = entries = depth = position = 0
    while position < len(data):
        while position == ends[depth]:
            depth -= 1
        end = ends[depth]
        tag, position = _varint(data, position, end)
        wire_type, size = tag & 7, 0
        if wire_type == LENGTH:
            size, position = _varint(data, position, end)
        elif wire_type == VARINT:
            _, position = _varint(data, position, end)
        else:
            size = 8 if wire_type == FIXED64 else 4 if wire_type == FIXED32 else -1
        if not 0 <= size <= end - position:
            return fields, entries, False
        fields += 1
        if (depth == 0 and tag == _LABEL_TAG) or (depth == 1 and tag == _ENTRY_TAG):
            entries += depth
            depth += 1
            ends[depth] = position + size
        else:
            position += size
    return fields, entries, True
