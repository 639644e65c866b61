"""Score maps in .npy, .npz, HDF5, PNG and TIFF files."""

import functools
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.buffers import Allocate, fresh
from roadboard.formats.file_array import FileArray, FileVersion
from roadboard.formats.file_types import HEAD_BYTES, NPZ
from roadboard.formats.npy import NpyHeader
from roadboard.formats.npz import read_npz
from roadboard.formats.png import GREY, Png
from roadboard.formats.png_grey import stored_pixels
from roadboard.formats.tiff import Tiff
from roadboard.formats.work_budget import Spend, unmetered
from roadboard.limits import readable_size
from roadboard.tracks.obstacle.hdf5 import read_hdf5
from roadboard.tracks.obstacle.map_sizes import Size, map_size
from roadboard.tracks.obstacle.other_files import colour_image
from roadboard.tracks.obstacle.score_maps import ScoreMap, require_real_type

MAP_SUFFIXES = (".npy", ".npz", ".hdf5", ".h5", ".png", ".tif", ".tiff")
IMAGE_TYPES = {"PNG", "TIFF"}


def _array_size(header: NpyHeader, wanted: Size | None) -> Size:
    require_real_type(header.dtype)
    return map_size(header.shape, wanted)


def _read_npy(
    data: memoryview,
    wanted: Size | None,
    spend: Spend,
    allocate: Allocate,
    on_disk: FileVersion | None = None,
) -> ScoreMap:
    header = NpyHeader.parse(data, spend)
    score_map = ScoreMap.from_array(header.array(data, _array_size(header, wanted)))
    if on_disk and not header.is_column_major and score_map.values.dtype == header.dtype:
        score_map.in_file = FileArray(on_disk, header.size, header.dtype)
    return score_map


def _read_npz(data: memoryview, wanted: Size | None, spend: Spend, allocate: Allocate) -> ScoreMap:
    return ScoreMap.from_array(read_npz(data, spend, lambda header: _array_size(header, wanted), allocate))


def _read_png(data: memoryview, wanted: Size | None, spend: Spend, allocate: Allocate) -> ScoreMap:
    png = Png.parse(bytes(data), spend)
    size = map_size((png.height, png.width), wanted)
    if (png.colour, png.depth) == (GREY, 1):  # As Pillow saves booleans.
        return ScoreMap.from_array(png.pixels().reshape(size))
    is_plain_grey = png.colour == GREY and png.depth >= 8
    return _from_image(
        stored_pixels(png, allocate) if is_plain_grey else png.colours(), size, png.description
    )


def _read_tiff(data: memoryview, wanted: Size | None, spend: Spend, allocate: Allocate) -> ScoreMap:
    tiff = Tiff.parse(bytes(data), spend)
    size = map_size((tiff.height, tiff.width), wanted)
    return _from_image(tiff.pixels(), size, "TIFF")


def _from_image(pixels: NDArray[Any], size: Size, description: str) -> ScoreMap:
    if pixels.ndim == 3:
        channels = list(np.moveaxis(pixels, -1, 0))
        alpha = channels.pop() if len(channels) % 2 == 0 else None
        pixels = np.ascontiguousarray(channels[0])
        if not all(
            np.array_equal(pixels, other, equal_nan=pixels.dtype.kind == "f") for other in channels[1:]
        ):
            raise colour_image(description)
        if alpha is not None and alpha.min() != alpha.max():  # The scores may be in either.
            raise colour_image(f"{description}, and its transparency varies")
    pixels = pixels.reshape(size)
    is_image = pixels.dtype in (np.uint8, np.uint16)
    return ScoreMap(pixels, is_image=True) if is_image else ScoreMap.from_array(pixels)


READERS: dict[str | None, Callable[[memoryview, Size | None, Spend, Allocate], ScoreMap]] = {
    "NumPy": _read_npy,
    "HDF5": read_hdf5,
    "PNG": _read_png,
    "TIFF": _read_tiff,
    NPZ: _read_npz,
}
"""By `file_types.file_type`. A reader checks the declared shape before it unpacks anything."""


def read_map_file(
    stream: io.BufferedIOBase,
    kind: str | None,
    size: int,
    limit: int,
    spend: Spend = unmetered,
    allocate: Allocate = fresh,
    on_disk: FileVersion | None = None,
) -> Callable[[Size | None], ScoreMap]:
    """Reads the bytes now, and leaves decoding and any Problem to the call of what it returns."""
    if size > limit:
        return functools.partial(
            _refuse_too_large, stream.read(HEAD_BYTES) if kind == "NumPy" else None, limit, spend
        )
    data = allocate("file", (size,), np.uint8).data
    data = data[: stream.readinto(data)]
    stream.read(1)  # A zip member's checksum is tested at its end.
    if kind == "NumPy":
        return lambda wanted: _read_npy(data, wanted, spend, allocate, on_disk)
    return lambda wanted: READERS[kind](data, wanted, spend, allocate)


def _refuse_too_large(npy_head: bytes | None, limit: int, spend: Spend, wanted: Size | None) -> ScoreMap:
    if npy_head:  # Most likely it has a map for each class, and its shape says so better.
        _array_size(NpyHeader.parse(npy_head, spend), wanted)
    raise Problem(f"Files over the limit of {readable_size(limit)} for one height-by-width map")
