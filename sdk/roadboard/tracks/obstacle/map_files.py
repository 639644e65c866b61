"""Score maps in .npy, HDF5 and PNG files."""

import functools
import io
from collections.abc import Callable

import numpy as np

from roadboard.errors import Problem
from roadboard.formats.file_types import HEAD_BYTES
from roadboard.formats.npy import NpyHeader
from roadboard.formats.png import GREY, Png
from roadboard.formats.work_budget import Spend, unmetered
from roadboard.limits import readable_size
from roadboard.tracks.obstacle.hdf5 import read_hdf5
from roadboard.tracks.obstacle.map_sizes import Size, map_size
from roadboard.tracks.obstacle.score_maps import ScoreMap, require_real_type


def _npy_layout(data: bytes | memoryview, wanted: Size | None, spend: Spend) -> tuple[NpyHeader, Size]:
    header = NpyHeader.parse(data, spend)
    require_real_type(header.dtype)
    return header, map_size(header.shape, wanted)


def _read_npy(data: memoryview, wanted: Size | None, spend: Spend) -> ScoreMap:
    header, size = _npy_layout(data, wanted, spend)
    return ScoreMap.from_array(header.array(data, size))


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
        _npy_layout(npy_head, wanted, spend)
    raise Problem(f"Files over the limit of {readable_size(limit)} for one height-by-width map")
