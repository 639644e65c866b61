"""Bounds the work of Deflate, whose streams can be stuffed with blocks that unpack to nothing."""

import io
from typing import IO, Any, cast

from roadboard import limits
from roadboard.errors import OverLimit
from roadboard.formats.work_budget import Spend, WorkBudget

_BYTES_PER_STEP = 16
"""For the slowest stream, which has a new Huffman table every dozen bytes."""
_LARGEST_READ = limits.STUFFING_BYTES // 8
_ZLIB_HEADER, _STORED_HEADER = 2, 5


def spend_on_inflating(stream: bytes, spend: Spend) -> None:
    """For a zlib stream. Large stored blocks at its start, as compression level 0 writes them, are free."""
    start = _ZLIB_HEADER
    while start < len(stream) and not stream[start] & 0b110:
        size = int.from_bytes(stream[start + 1 : start + 3], "little")
        if size < limits.KIB:
            break
        start += _STORED_HEADER + size
    spend_on_inflating_bytes(max(len(stream) - start, 0), spend)


def spend_on_inflating_bytes(size: int, spend: Spend) -> None:
    spend(size // _BYTES_PER_STEP, "compressed images")


class PackedFile(io.RawIOBase):
    """What an unpacker reads from. It must give something for what it takes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._unexplained = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self._take(len(data))
        return data

    def readinto(self, buffer: Any) -> int:
        return self._take(cast(Any, self._file).readinto(buffer))

    def explain(self, size: int) -> None:
        self._unexplained = max(self._unexplained - size, 0)

    def _take(self, size: int) -> int:
        self._unexplained += size
        if self._unexplained > limits.STUFFING_BYTES:
            limit = limits.readable_size(limits.STUFFING_BYTES)
            raise OverLimit(f"It has more than the limit of {limit} of data that unpacks to nothing.")
        return size


class UnpackedStream(io.RawIOBase):
    """What an unpacker makes of a PackedFile, within the budget and up to a size."""

    def __init__(self, source: IO[bytes], packed: PackedFile, budget: WorkBudget, limit: int) -> None:
        self._source, self._packed, self._budget, self._limit = source, packed, budget, limit
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = cast(Any, self._source).readinto(memoryview(buffer)[:_LARGEST_READ])
        self._packed.explain(2 * size)
        self._size += size
        if self._size > self._limit:
            raise unpacks_too_far(self._limit)
        self._budget.unpack(size)
        return size


def unpacks_too_far(limit: int) -> OverLimit:
    return OverLimit(f"It unpacks to more than this split's limit of {limits.readable_size(limit)}.")
