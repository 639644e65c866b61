"""Reads a stranger's .npy file. Its declared shape is checked first, and nothing is unpickled."""

import functools
import io
import math
import threading
import tokenize
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.archives import INCOMPLETE
from roadboard.formats.file_types import HEAD_BYTES
from roadboard.formats.work_budget import Spend, unmetered

_VERSION, _LENGTH = 6, 8
"""Where these fields of the header begin."""
_parsing = threading.Lock()
"""NumPy parses a header with `ast`, which in Python 3.11 can raise SystemError if two threads are in it."""


class NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    is_column_major: bool
    dtype: np.dtype[Any]
    size: int
    """In bytes. The values follow."""

    @classmethod
    def parse(cls, data: bytes | memoryview, spend: Spend = unmetered) -> "NpyHeader":
        length_end = _LENGTH + (2 if data[_VERSION:_LENGTH] == b"\1\0" else 4)
        head = bytes(data[: min(length_end + int.from_bytes(data[_LENGTH:length_end], "little"), HEAD_BYTES)])
        spend(len(head.rstrip()), "NumPy headers")  # It is parsed as Python.
        shape, is_column_major, dtype = _parsed(head)
        if dtype.hasobject:
            raise Problem(
                "Pickled arrays, which are never loaded", "save numbers, with `np.save(path, scores)`"
            )
        return cls(shape, is_column_major, dtype, len(head))

    def array(self, data: bytes | memoryview, shape: tuple[int, ...]) -> NDArray[Any]:
        """A view of the file's values. `shape` is the declared one, give or take axes of length 1."""
        if len(data) - self.size < math.prod(shape) * self.dtype.itemsize:
            raise Problem(INCOMPLETE)
        flat = np.frombuffer(data, self.dtype, math.prod(shape), self.size)
        return flat.reshape(shape, order="F" if self.is_column_major else "C")


@functools.lru_cache(16)
def _parsed(head: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Cached, since a submission's files mostly have the same header."""
    formats, stream = np.lib.format, io.BytesIO(head)
    try:
        is_first_version = formats.read_magic(stream) == (1, 0)
        read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        with _parsing:
            return read_header(stream)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
        raise Problem("NumPy files whose header is damaged or cut off") from None


def decode_npy(data: bytes, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """Returns the numbers in a .npy file as a read-only array. It is safe on a stranger's file.

    Args:
        data: The file's bytes.
        shape: The shape that it must have. Spare axes of length 1 are dropped. By default any is taken.

    Raises:
        Problem: The file is no .npy file, is cut off, or has another shape or type.

    Example:
        >>> depth = decode_npy(data, (frame.height, frame.width))
    """
    if not data.startswith(np.lib.format.MAGIC_PREFIX):
        raise Problem("Files that are not NumPy's .npy")
    header = NpyHeader.parse(data)
    if header.dtype.kind not in "fiub":
        raise Problem("Arrays that are not real numbers", f"their type is {header.dtype}")
    if min(header.shape, default=1) < 1:
        raise Problem("Empty arrays")
    if shape is not None and [n for n in header.shape if n != 1] != [n for n in shape if n != 1]:
        raise Problem("Arrays of the wrong shape", f"{header.shape} instead of {shape}")
    return header.array(data, header.shape if shape is None else shape)
