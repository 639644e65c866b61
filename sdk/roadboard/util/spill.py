"""A temporary file of arrays, for what must not stay in memory. It has no name, so even a crash frees it."""

import mmap
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LARGE_BYTES = 1 << 19
_ALIGNMENT = 16


class SpilledArray(NamedTuple):
    """Where a flat array is."""

    offset: int
    size: int
    dtype: np.dtype[Any]

    def part(self, start: int, stop: int) -> "SpilledArray":
        return SpilledArray(
            self.offset + start * self.dtype.itemsize, min(stop, self.size) - start, self.dtype
        )


class SpillFile:
    """For any thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file: Any = file
        self._lock = threading.Lock()

    def write(self, array: NDArray[Any]) -> SpilledArray:
        with self._lock:
            end = self._file.seek(0, os.SEEK_END)
            offset = self._file.seek(end + -end % _ALIGNMENT)
            rest = array.ravel().view(np.uint8)
            while len(rest):  # A file without a buffer may take only a part.
                rest = rest[self._file.write(rest) :]
        return SpilledArray(offset, array.size, array.dtype)

    def read(self, stored: SpilledArray) -> NDArray[Any]:
        array = np.empty(stored.size, stored.dtype)
        with self._lock:
            self._file.seek(stored.offset)
            self._file.readinto(array.view(np.uint8))
        return array

    def view(self, stored: SpilledArray) -> NDArray[Any]:
        """Like `read`, but without a copy, which is quicker for a large array that is only looked at."""
        length = stored.size * stored.dtype.itemsize
        if length < _LARGE_BYTES:
            return self.read(stored)
        with self._lock:
            self._file.flush()
        before = stored.offset % mmap.ALLOCATIONGRANULARITY
        # Writable, since Numba would compile its kernels again for read-only arrays.
        pages = mmap.mmap(
            self._file.fileno(), before + length, access=mmap.ACCESS_COPY, offset=stored.offset - before
        )
        return np.frombuffer(pages, stored.dtype, stored.size, before)


@contextmanager
def new_spill_file() -> Iterator[SpillFile]:
    with tempfile.TemporaryFile() as file:
        yield SpillFile(file)
