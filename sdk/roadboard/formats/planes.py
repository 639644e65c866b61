"""Lossless compression of an image of unsigned integers, as byte planes. obstacle.proto has the layout."""

import itertools
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.formats import plane_kernels, zstandard
from roadboard.formats.buffers import Allocate
from roadboard.formats.checksums import crc32
from roadboard.formats.palettes import look_up
from roadboard.formats.plane_kernels import PAIR, words_at_each_byte
from roadboard.formats.work_budget import Spend

Section = bytes | memoryview

_SETTINGS = struct.Struct("<4B")
_CHECKSUM = struct.Struct("<I")


class Prediction(NamedTuple):
    vertical: int
    """From how many rows above."""
    horizontal: int
    """1 if the error at the left is subtracted too."""
    shift: int
    """The number of low bits that are 0 in every value."""


def plane_sections(
    image: NDArray[Any],
    rows: NDArray[np.int64],
    prediction: Prediction,
    is_packed: NDArray[np.bool_],
    allocate: Allocate,
) -> list[tuple[Section, Section]]:
    """For each plane of those rows, its words' lengths, if it is packed, and its data."""
    lengths, planes = _working_arrays(image.itemsize, len(rows), image.shape[1], allocate)
    flat = planes.reshape(-1)
    ends = plane_kernels.split(
        image, rows, *prediction, is_packed, lengths, flat.view(np.uint64), words_at_each_byte(flat.data)
    )
    return [
        (zstandard.compress(lengths[n]), flat.data[n * planes[n].size : end])
        if is_packed[n]
        else (b"", zstandard.compress(planes[n]))
        for n, end in enumerate(ends.tolist())
    ]


def assemble(palette: bytes, planes: list[tuple[Section, Section]], prediction: Prediction) -> bytes:
    sections = [palette, *itertools.chain(*planes)]
    sections += [_sizes(len(planes)).pack(*map(len, sections)), _SETTINGS.pack(*prediction, len(planes))]
    checksum = 0
    for section in sections:
        checksum = crc32(section, checksum)
    return b"".join([*sections, _CHECKSUM.pack(checksum)])


def decode_into(image: NDArray[Any], encoded: bytes, spend: Spend, allocate: Allocate) -> None:
    """Raises ValueError if the data is damaged, or is of another size or type than the image."""
    data = memoryview(encoded)
    prediction, bounds = _layout(data)
    palette, count = np.frombuffer(data[: bounds[0]], image.dtype), len(bounds) // 2
    if count not in ((1, 2) if len(palette) else (image.itemsize,)):
        raise ValueError("it has the wrong number of planes")
    codes = allocate("palette indices", image.shape, f"u{count}") if len(palette) else image
    lengths, planes = _working_arrays(count, len(image), image.shape[1], allocate)
    starts, middles, ends = bounds[:-1:2], bounds[1::2], bounds[2::2]
    for n, (start, middle, end) in enumerate(zip(starts, middles, ends, strict=True)):
        if middle > start:
            zstandard.decompress_into(lengths[n], data[start:middle], spend)
        else:
            zstandard.decompress_into(planes[n], data[middle:end], spend)
    is_packed = np.greater(middles, starts)
    positions = np.where(is_packed, middles, ends).astype(np.uint64)
    plane_kernels.join(
        codes, *prediction, is_packed, lengths, planes.view(np.uint64), words_at_each_byte(data), positions
    )
    if positions.tolist() != ends:
        raise ValueError("a plane has the wrong size")
    if len(palette):
        if codes.max() >= len(palette):
            raise ValueError("an index is past the palette")
        look_up(palette.copy(), codes, image)


def _layout(data: memoryview) -> tuple[Prediction, list[int]]:
    """And where each section ends."""
    body = data[: -_CHECKSUM.size]
    if len(body) < _SETTINGS.size or data[-_CHECKSUM.size :] != _CHECKSUM.pack(crc32(body)):
        raise ValueError("its checksum is wrong")
    vertical, horizontal, shift, count = _SETTINGS.unpack(body[-_SETTINGS.size :])
    end = len(body) - _SETTINGS.size - _sizes(count).size
    if vertical > 2 or horizontal > 1 or shift >= 8 * count or end < 0:
        raise ValueError("its settings are not valid")
    bounds = list(itertools.accumulate(_sizes(count).unpack_from(body, end)))
    if bounds[-1] != end:
        raise ValueError("its sections do not add up")
    return Prediction(vertical, horizontal, shift), bounds


def _sizes(planes: int) -> struct.Struct:
    return struct.Struct(f"<{1 + 2 * planes}I")


def _working_arrays(
    count: int, height: int, width: int, allocate: Allocate
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    pairs = -(-width // PAIR)
    return (
        allocate("word lengths", (count, height, pairs), np.uint8),
        allocate("planes", (count, height, PAIR * pairs), np.uint8),
    )
