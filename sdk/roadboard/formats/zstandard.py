"""Bounds the work of Zstandard, whose frames can be stuffed with blocks that unpack to nothing."""

from typing import cast

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.formats.work_budget import Spend

_MAGIC = b"\x28\xb5\x2f\xfd"
_STEPS_PER_BLOCK = 16
"""For one that brings new entropy tables."""
_BLOCK_HEADER, _REPEATED_BYTE = 3, 1


def compress(data: NDArray[np.uint8]) -> bytes:
    return bytes(imagecodecs.zstd_encode(cast(bytes, data.reshape(-1).data), level=1))


def decompress_into(out: NDArray[np.uint8], frame: memoryview, spend: Spend) -> None:
    """Raises ValueError unless that is one frame, which fills `out` exactly."""
    if _frame_size(frame, spend) != len(frame):
        raise ValueError("it is not one Zstandard frame")
    try:
        size = len(imagecodecs.zstd_decode(cast(bytes, frame), out=out.reshape(-1).data))
    except imagecodecs.ZstdError as error:
        raise ValueError(str(error)) from None
    if size != out.size:
        raise ValueError("it unpacks to another size")


def _frame_size(frame: memoryview, spend: Spend) -> int | None:
    """Walks the blocks, as RFC 8878 lays them out."""
    if len(frame) <= len(_MAGIC) or frame[: len(_MAGIC)] != _MAGIC:
        return None
    flags = frame[len(_MAGIC)]
    is_one_segment, has_checksum = flags >> 5 & 1, flags >> 2 & 1
    window, dictionary = 1 - is_one_segment, (0, 1, 2, 4)[flags & 3]
    end = len(_MAGIC) + 1 + window + dictionary + (is_one_segment, 2, 4, 8)[flags >> 6]
    while end < len(frame):
        spend(_STEPS_PER_BLOCK, "compressed images")
        header = int.from_bytes(frame[end : end + _BLOCK_HEADER], "little")
        end += _BLOCK_HEADER + (1 if header >> 1 & 3 == _REPEATED_BYTE else header >> 3)
        if header & 1:
            return end + 4 * has_checksum
    return None
