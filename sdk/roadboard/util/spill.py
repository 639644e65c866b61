"""A temporary file of arrays, for what must not stay in memory. It has no name, so even a crash frees it."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Stored(NamedTuple):
    """Where a flat array is."""

    offset: int
    size: int
    dtype: np.dtype[Any]

    def part(self, start: int, stop: int) -> "Stored":
        return Stored(self.offset + start * self.dtype.itemsize, min(stop, self.size) - start, self.dtype)


class Scratch:
    """For any thread."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file: Any = file
        self._lock = threading.Lock()

    def write(self, array: NDArray[Any]) -> Stored:
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(array.ravel().view(np.uint8))
        return Stored(offset, array.size, array.dtype)

    def read(self, stored: Stored) -> NDArray[Any]:
        array = np.empty(stored.size, stored.dtype)
        with self._lock:
            self._file.seek(stored.offset)
            self._file.readinto(array.view(np.uint8))
        return array


@contextmanager
def new_scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryFile() as file:
        yield Scratch(file)
