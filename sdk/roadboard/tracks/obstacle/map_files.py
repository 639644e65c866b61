"""Score maps in .npy, HDF5 and PNG files."""

import functools
import io
import tokenize
from collections.abc import Callable
from typing import Any

import numpy as np

from roadboard.errors import Problem
from roadboard.formats.archives import INCOMPLETE
from roadboard.formats.file_types import HEAD_BYTES
from roadboard.formats.png import GREY, Png
from roadboard.formats.work_budget import Spend, unmetered
from roadboard.limits import readable_size
from roadboard.tracks.obstacle.hdf5 import read_hdf5
from roadboard.tracks.obstacle.score_maps import ScoreMap, Size, map_size, require_real_type


def _npy_layout(head: io.BytesIO, wanted: Size | None, spend: Spend) -> tuple[Size, bool, np.dtype[Any]]:
    formats = np.lib.format
    try:
        is_first_version = formats.read_magic(head) == (1, 0)
        read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        shape, is_column_major, dtype = read_header(head)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
        raise Problem("NumPy files whose header is damaged or cut off") from None
    finally:
        spend(len(head.getvalue()[: head.tell()].rstrip()), "NumPy headers")  # It is parsed as Python.
    if dtype.hasobject:
        raise Problem("Pickled arrays, which are never loaded", "save an array of numbers")
    require_real_type(dtype)
    return map_size(shape, wanted), is_column_major, dtype


def _read_npy(data: memoryview, wanted: Size | None, spend: Spend) -> ScoreMap:
    head = io.BytesIO(data[:HEAD_BYTES])
    (height, width), is_column_major, dtype = _npy_layout(head, wanted, spend)
    if len(data) - head.tell() < height * width * dtype.itemsize:
        raise Problem(INCOMPLETE)
    flat = np.frombuffer(data, dtype, height * width, head.tell())
    return ScoreMap.from_array(flat.reshape((height, width), order="F" if is_column_major else "C"))


def _read_png(data: memoryview, wanted: Size | None, spend: Spend) -> ScoreMap:
    png = Png.parse(bytes(data), spend)
    is_bits = (png.colour, png.depth) == (GREY, 1)  # As Pillow saves booleans.
    if not is_bits:
        png.require_grey(8, 16)
    size = map_size((png.height, png.width), wanted)
    pixels = png.pixels().reshape(size)
    return ScoreMap.from_array(pixels) if is_bits else ScoreMap(pixels, is_image=True)


READERS: dict[str | None, Callable[[memoryview, Size | None, Spend], ScoreMap]] = {
    "NumPy": _read_npy,
    "HDF5": read_hdf5,
    "PNG": _read_png,
}
"""By `file_types.file_type`. A reader checks the declared shape before it unpacks anything."""


def read_map_file(
    stream: io.BufferedIOBase, kind: str | None, size: int, limit: int, spend: Spend = unmetered
) -> Callable[[Size | None], ScoreMap]:
    """Reads the bytes now, and leaves decoding and any Problem to the call of what it returns."""
    if size > limit:
        return functools.partial(
            _refuse_too_large, stream.read(HEAD_BYTES) if kind == "NumPy" else None, limit, spend
        )
    data = np.empty(size, np.uint8).data
    data = data[: stream.readinto(data)]
    stream.read(1)  # A zip member's checksum is tested at its end.
    return lambda wanted: READERS[kind](data, wanted, spend)


def _refuse_too_large(npy_head: bytes | None, limit: int, spend: Spend, wanted: Size | None) -> ScoreMap:
    if npy_head:  # Most likely it has a map for each class, and its shape says so better.
        _npy_layout(io.BytesIO(npy_head), wanted, spend)
    raise Problem(f"Files over the limit of {readable_size(limit)} for one height-by-width map")
