"""Checks a PNG's structure before any pixel is unpacked, and decodes it with the library."""

import functools
import logging
import struct
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.errors import Problem
from roadboard.formats.checksums import crc32
from roadboard.formats.deflate import spend_on_inflating
from roadboard.formats.work_budget import Spend, unmetered

CORRUPT = "Corrupt PNGs"
SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, PALETTE = 0, 3
_COLOUR_NAMES = {GREY: "grey", 2: "colour", PALETTE: "palette", 4: "grey with alpha", 6: "colour with alpha"}
_CHANNELS = {GREY: 1, 2: 3, PALETTE: 1, 4: 2, 6: 4}
_HEADER = struct.Struct(">IIBBBBB")
_CHUNK_START = struct.Struct(">I4s")
_CHUNKS_PAID_AT_ONCE = 64
# Left and top of each interlace pass, and its steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))

# imagecodecs logs this for every interlaced file, and then decodes it correctly.
logging.getLogger("imagecodecs").addFilter(lambda record: "Interlace handling" not in record.getMessage())


@dataclass(frozen=True)
class Png:
    width: int
    height: int
    depth: int
    colour: int
    interlaced: bool
    compressed: bytes
    spend: Spend
    palette: bytes = b""

    @classmethod
    def parse(cls, data: bytes, spend: Spend = unmetered) -> "Png":
        if not data.startswith(SIGNATURE):
            raise Problem(CORRUPT, "it is not a PNG" if data else "it is empty")
        header, palette, parts = _critical_chunks(memoryview(data), spend)
        if len(header) != _HEADER.size:
            raise Problem(CORRUPT, "it has no header")
        width, height, depth, colour, compression, filtering, interlace = _HEADER.unpack(header)
        if compression or filtering or interlace > 1 or colour not in _COLOUR_NAMES or not width * height:
            raise Problem(CORRUPT, "its header is not valid")
        return cls(width, height, depth, colour, bool(interlace), b"".join(parts), spend, bytes(palette))

    def require_grey(self, *depths: int) -> None:
        if self.colour != GREY or self.depth not in depths:
            wanted = " or ".join(f"{depth}-bit" for depth in depths)
            raise Problem(f"PNGs that are not {wanted} grey", self.description)

    def require_one_channel(self) -> None:
        if self.colour not in (GREY, PALETTE) or self.depth not in (1, 2, 4, 8, 16):
            raise Problem("PNGs that are neither grey nor palette", _COLOUR_NAMES[self.colour])

    @property
    def description(self) -> str:
        return f"{self.depth}-bit {_COLOUR_NAMES[self.colour]}"

    @property
    def filtered_size(self) -> int:
        """Bytes once inflated: each row has a filter type, then its residuals."""
        return _filtered_size(self.height, self.width, self.depth * _CHANNELS[self.colour], self.interlaced)

    def inflate(self, out: NDArray[np.uint8]) -> None:
        """Fills the start of `out` with the filtered rows."""
        size = self.filtered_size
        spend_on_inflating(self.compressed, self.spend)
        try:
            inflated = imagecodecs.deflate_decode(self.compressed, out=out[:size].data)
        except (imagecodecs.DeflateError, ValueError):
            raise Problem(CORRUPT, "its pixel data does not unpack") from None
        if len(inflated) != size:
            raise Problem(CORRUPT, "its pixel data is too short")

    def pixels(self) -> NDArray[Any]:
        """The stored values, untouched by palette, gamma or transparency. Channels are a last axis."""
        require_within_limits(self.height, self.width)
        colour = GREY if self.colour == PALETTE else self.colour
        if self.depth not in ((1, 2, 4, 8, 16) if colour == GREY else (8, 16)):
            raise Problem(CORRUPT, "its header is not valid")
        # libpng forgives some damage that the fast path refuses, and the two must agree.
        self.inflate(np.empty(self.filtered_size, np.uint8))
        plain = file_of(self.width, self.height, self.depth, colour, self.interlaced, self.compressed)
        try:
            pixels = np.asarray(imagecodecs.png_decode(plain))
        except imagecodecs.PngError:
            raise Problem(CORRUPT, "its pixel data does not decode") from None
        # libpng stretches values of under 8 bits to the full range.
        return pixels // np.uint8(255 // ((1 << self.depth) - 1)) if self.depth < 8 else pixels

    def colours(self) -> NDArray[Any]:
        """What `pixels` stand for: a palette's colours, and grey of under 8 bits at its 8-bit level."""
        pixels = self.pixels()
        if self.colour != PALETTE:
            return pixels * np.uint8(255 // ((1 << self.depth) - 1)) if self.depth < 8 else pixels
        palette = np.frombuffer(self.palette, np.uint8, len(self.palette) // 3 * 3).reshape(-1, 3)
        if pixels.max() >= len(palette):
            raise Problem(CORRUPT, "its palette is damaged or too short")
        colours: NDArray[Any] = palette.take(pixels, axis=0)
        return colours


@functools.lru_cache
def _filtered_size(height: int, width: int, depth: int, interlaced: bool) -> int:
    shapes = [
        (len(range(top, height, down)), len(range(left, width, across)))
        for left, top, across, down in (_ADAM7 if interlaced else ((0, 0, 1, 1),))
    ]
    return sum(rows * (1 + (columns * depth + 7) // 8) for rows, columns in shapes if columns)


def require_within_limits(height: int, width: int) -> None:
    if max(height, width) > limits.IMAGE_SIDE or height * width > limits.IMAGE_PIXELS:
        kind = (
            f"Images over the limit of {limits.IMAGE_SIDE:,} pixels a side or {limits.IMAGE_PIXELS:,} in all"
        )
        raise Problem(kind, f"{width}x{height}")


def file_of(width: int, height: int, depth: int, colour: int, interlaced: bool, compressed: bytes) -> bytes:
    header = _HEADER.pack(width, height, depth, colour, 0, 0, interlaced)
    return SIGNATURE + chunk(b"IHDR", header) + chunk(b"IDAT", compressed) + chunk(b"IEND", b"")


def chunk(name: bytes, body: bytes) -> bytes:
    return _CHUNK_START.pack(len(body), name) + body + struct.pack(">I", crc32(name + body))


def _critical_chunks(data: memoryview, spend: Spend) -> tuple[memoryview, memoryview, list[memoryview]]:
    """The header, the palette and the pieces of pixel data."""
    header = palette = data[:0]
    parts: list[memoryview] = []
    position = len(SIGNATURE)
    for count in range(1, limits.PNG_CHUNKS + 1):
        if not count % _CHUNKS_PAID_AT_ONCE:
            spend(_CHUNKS_PAID_AT_ONCE, "PNG chunks")
        if position + _CHUNK_START.size > len(data):
            break
        size, name = _CHUNK_START.unpack_from(data, position)
        if name == b"IEND":
            return header, palette, parts
        end = position + _CHUNK_START.size + size
        if end + 4 > len(data):
            break
        if name in (b"IHDR", b"IDAT"):
            if not _is_intact(data, position, end):
                raise Problem(CORRUPT, "a checksum is wrong")
            body = data[position + _CHUNK_START.size : end]
            if name == b"IDAT":
                parts.append(body)
            else:
                header = body
        elif name == b"PLTE" and _is_intact(data, position, end):
            palette = data[position + _CHUNK_START.size : end]
        position = end + 4
    else:
        raise Problem(f"PNGs over the limit of {limits.PNG_CHUNKS:,} chunks")
    raise Problem(CORRUPT, "it is incomplete")


def _is_intact(data: memoryview, start: int, end: int) -> bool:
    return crc32(data[start + 4 : end]) == int.from_bytes(data[end : end + 4])
