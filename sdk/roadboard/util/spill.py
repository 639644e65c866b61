"""A temporary file of arrays, for what must not stay in memory. It has no name, so even a crash frees it."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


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
            offset = self._file.seek(0, os.SEEK_END)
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


@contextmanager
def new_spill_file() -> Iterator[SpillFile]:
    with tempfile.TemporaryFile() as file:
        yield SpillFile(file)
