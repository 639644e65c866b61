"""Checks what a TIFF declares before any pixel is unpacked, and decodes it with libtiff."""

import math
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.errors import Problem
from roadboard.formats.archives import INCOMPLETE
from roadboard.formats.deflate import spend_on_inflating_bytes
from roadboard.formats.work_budget import Spend

DAMAGED = "Damaged TIFFs"
_WIDTH, _HEIGHT, _DEPTH, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_STRIP_OFFSETS, _CHANNELS, _STRIP_ROWS, _STRIP_SIZES, _PLANAR, _PALETTE = 273, 277, 278, 279, 284, 320
_TILE_WIDTH, _TILE_HEIGHT, _TILE_OFFSETS, _TILE_SIZES, _NUMBER_KIND = 322, 323, 324, 325, 339
_ORIENTATION = 274
_VOLUME_TAGS = {32997, 32998}
_VALUE_BYTES = {
    **dict.fromkeys((1, 2, 6, 7), 1),
    **dict.fromkeys((3, 8), 2),
    **dict.fromkeys((4, 9, 11, 13), 4),
}
"""By a tag's type. The others take 8."""
_UNSIGNED_TYPES = {1, 3, 4, 16}
_BIG_TIFF = 43
_UNCOMPRESSED = 1
_DEFLATE = {8, 32946}
_LOSSLESS = {_UNCOMPRESSED, *_DEFLATE, 5, 32773, 50000}
"""The last three are LZW, PackBits and Zstandard."""
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _INDEXED = range(4)
_DTYPES = {
    (1, 1): "?",
    **{(1, depth): f"u{depth // 8}" for depth in (8, 16, 32, 64)},
    **{(2, depth): f"i{depth // 8}" for depth in (8, 16, 32, 64)},
    **{(3, depth): f"f{depth // 8}" for depth in (16, 32, 64)},
}
"""By the kind of number and its bits."""
_MOST_PIXEL_BYTES = 16
_REMEDY = "Save one image, with `tifffile.imwrite(path, scores)`"
_STEPS_PER_TAG = 8
_STEPS_PER_PIECE = 6

_Tags = dict[int, NDArray[Any]]


@dataclass(frozen=True)
class Tiff:
    data: bytes
    height: int
    width: int
    tags: _Tags
    spend: Spend

    @classmethod
    def parse(cls, data: bytes, spend: Spend) -> "Tiff":
        try:
            tags = _first_page(data, spend)
        except (struct.error, ValueError, OverflowError):
            raise Problem(INCOMPLETE) from None
        return cls(data, _number(tags, _HEIGHT), _number(tags, _WIDTH), tags, spend)

    def pixels(self) -> NDArray[Any]:
        """Height by width, by channels if it has several or a palette. The caller has vetted its size."""
        tags = self.tags
        channels, photometric = _number(tags, _CHANNELS, 1), _number(tags, _PHOTOMETRIC, _BLACK_IS_ZERO)
        dtype = _DTYPES.get((_number(tags, _NUMBER_KIND, 1), _number(tags, _DEPTH, 1)))
        is_usual = (channels == 1 and photometric < _RGB) if dtype == "?" else channels <= 4
        if dtype is None or not is_usual or photometric > _INDEXED or _VOLUME_TAGS & tags.keys():
            raise Problem("TIFFs that are not one image of real numbers")
        if _number(tags, _COMPRESSION, _UNCOMPRESSED) not in _LOSSLESS:
            raise Problem("TIFFs with a compression other than LZW, Deflate, PackBits or Zstandard")
        # tifffile marks booleans so, and stores them as they are. Other writers invert what they store.
        if photometric == _WHITE_IS_ZERO and not (dtype == "?" and b"tifffile" in self.data):
            raise Problem(f"TIFFs in which white is zero, so that they could mean either order. {_REMEDY}")
        if _number(tags, _ORIENTATION, 1) != 1:
            raise Problem(f"TIFFs that are marked as turned or flipped. {_REMEDY}")
        if channels * np.dtype(dtype).itemsize > _MOST_PIXEL_BYTES:
            raise Problem(f"TIFFs with several channels of 64 bits. {_REMEDY}")
        has_planes = channels > 1 and _number(tags, _PLANAR, 1) == 2
        self._vet_pieces(planes=channels if has_planes else 1)
        size = self.height, self.width
        shape = size if channels == 1 else (channels, *size) if has_planes else (*size, channels)
        if dtype == "?":
            # Before 2026.3, imagecodecs reads these only as RGBA.
            is_white: NDArray[Any] = self._decode(np.zeros((*size, 4), np.uint8), as_rgba=True)[..., 0] > 0
            return ~is_white if photometric == _WHITE_IS_ZERO else is_white
        pixels = self._decode(np.zeros(shape, dtype))
        if photometric == _INDEXED:
            return self._colours(pixels)
        return np.moveaxis(pixels, 0, -1) if has_planes else pixels

    def _decode(self, out: NDArray[Any], as_rgba: bool = False) -> NDArray[Any]:
        """The library refuses to decode anything of another size than `out`."""
        try:
            return np.asarray(imagecodecs.tiff_decode(self.data, asrgb=as_rgba, out=out))
        except (imagecodecs.TiffError, ValueError, IndexError, RuntimeError):
            raise Problem(DAMAGED, "its pixel data does not decode") from None

    def _vet_pieces(self, planes: int) -> None:
        """Checks its strips or tiles, and pays for them."""
        tags, is_tiled = self.tags, _TILE_WIDTH in self.tags or _TILE_HEIGHT in self.tags
        if is_tiled:
            piece = _number(tags, _TILE_HEIGHT), _number(tags, _TILE_WIDTH)
        else:
            piece = min(_number(tags, _STRIP_ROWS, self.height), self.height), self.width
        count = math.ceil(self.height / piece[0]) * math.ceil(self.width / piece[1])
        if count * math.prod(piece) > max(8 * self.height * self.width, limits.MIB):
            raise Problem("TIFFs whose tiles are far larger than the image")
        found = [
            tags[tag] for tag in (_STRIP_OFFSETS, _TILE_OFFSETS, _STRIP_SIZES, _TILE_SIZES) if tag in tags
        ]
        if (
            len(found) != 2
            or len(found[0]) != len(found[1])
            or len(found[0]) < count * planes
            or not found[1].all()
        ):
            raise Problem(DAMAGED, "its list of strips is not valid")
        offsets, sizes = (numbers.astype(float) for numbers in found)
        self.spend(_STEPS_PER_PIECE * len(sizes), "TIFF strips")
        if (offsets + sizes).max() > len(self.data):
            raise Problem(INCOMPLETE)
        if _number(tags, _COMPRESSION, _UNCOMPRESSED) != _UNCOMPRESSED:
            spend_on_inflating_bytes(int(sizes.sum()), self.spend)
        if _number(tags, _COMPRESSION, _UNCOMPRESSED) in _DEFLATE:
            # libtiff takes a stream that is too long, and leaves whatever was in memory in its place.
            row_bytes = math.ceil(
                piece[1] * _number(tags, _DEPTH, 1) * _number(tags, _CHANNELS, 1) / planes / 8
            )
            for number in range(count * planes):
                rows = piece[0] if is_tiled else min(piece[0], self.height - number % count * piece[0])
                start = int(offsets[number])
                _require_inflates(self.data[start : start + int(sizes[number])], rows * row_bytes)

    def _colours(self, indices: NDArray[Any]) -> NDArray[Any]:
        palette = self.tags.get(_PALETTE, np.empty(0))
        if indices.dtype != np.uint8 or indices.ndim != 2 or len(palette) != 3 * 256:
            raise Problem("TIFFs with a palette of other than 256 colours")
        # It has 16 bits, which writers fill by multiplying with 256 or with 257.
        colours: NDArray[Any] = (palette.reshape(3, -1).T >> 8).astype(np.uint8)[indices]
        if (colours == colours[0, 0]).all() and indices.min() != indices.max():
            raise Problem(f"TIFFs whose palette gives all their values one colour. {_REMEDY}")
        return colours


def _require_inflates(stream: bytes, size: int) -> None:
    with suppress(imagecodecs.DeflateError, ValueError):
        if len(imagecodecs.deflate_decode(stream, out=size)) == size:
            return
    raise Problem(DAMAGED, "its pixel data does not unpack to its size")


def _first_page(data: bytes, spend: Spend) -> _Tags:
    """Its tags, with the values of those that hold unsigned integers."""
    order = "<" if data[:2] == b"II" else ">"
    is_big = struct.unpack_from(f"{order}H", data, 2)[0] == _BIG_TIFF
    word = struct.Struct(order + ("Q" if is_big else "I"))
    counter = word if is_big else struct.Struct(f"{order}H")
    entry = struct.Struct(f"{order}HH{word.format[1] * 2}")
    [start] = word.unpack_from(data, word.size)
    [count] = counter.unpack_from(data, start)
    start += counter.size
    end = start + count * entry.size
    if word.unpack_from(data, end)[0]:
        raise Problem(f"TIFFs with several pages. {_REMEDY}")
    spend(_STEPS_PER_TAG * count, "TIFF tags")
    tags: _Tags = {}
    total = 0
    for position in range(start, end, entry.size):
        tag, kind, length, offset = entry.unpack_from(data, position)
        width = _VALUE_BYTES.get(kind, 8)
        if length * width <= word.size:
            offset = position + entry.size - word.size
        total += length * width
        # libtiff copies the values of every tag, even if they all are the same bytes.
        if tag in tags or total > len(data):
            raise Problem(DAMAGED, "its tags overlap, or it is cut off")
        tags[tag] = np.frombuffer(data, f"{order}u{width}", length * (kind in _UNSIGNED_TYPES), offset)
    return tags


def _number(tags: _Tags, tag: int, default: int | None = None) -> int:
    if tag not in tags and default is not None:
        return default
    if not len(tags.get(tag, ())) or (tags[tag][0] == 0 and tag != _PHOTOMETRIC):
        raise Problem(DAMAGED, f"its tag {tag} is not valid")
    return int(tags[tag][0])
