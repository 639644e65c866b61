"""Which shapes a score map may have."""

import math
from typing import NamedTuple

from roadboard import limits
from roadboard.dataset.frames import Frame
from roadboard.errors import Problem
from roadboard.formats.png import require_within_limits
from roadboard.submission.reader import ReadOptions

Size = tuple[int, int]

_WRONG_SHAPE = "Score maps of the wrong shape"
_UNDECLARED = (
    f"{_WRONG_SHAPE}. If they cover the whole frame at another size, say so with --resize, with resize=True "
    'in Python or the API, or with "Resize" on the submit page'
)
_TOO_LARGE = (
    f"Score maps larger than their frame, and over the limit of {limits.RESIZED_PIXEL_RATIO} times its "
    f"pixels or {limits.RESIZED_PIXELS:,} in all"
)
_SAME_PROPORTIONS = 1.15
"""Allows for a network's stride, and for 2:1 against 16:9."""
_MOST_STRETCH = 16


class Resizable(NamedTuple):
    """The size of a frame whose map is declared to cover all of it, at any size."""

    height: int
    width: int


def wanted_size(frame: Frame, options: ReadOptions) -> Size:
    size = frame.height, frame.width
    return Resizable(*size) if options.resize else size


def map_size(shape: tuple[int, ...], wanted: Size | None) -> Size:
    """Checks a declared shape, before anything is read. Spare axes of length 1 are allowed."""
    if wanted is None:
        size = _height_and_width(shape)
        if size is None:
            raise Problem("Score maps that are not height by width", f"shape {shape}")
        require_within_limits(*size)
        return size
    frame_size = wanted[0], wanted[1]
    if _long_axes(shape) == _long_axes(frame_size):
        return frame_size
    size, detail = _height_and_width(shape), f"{shape} instead of {frame_size}"
    if size is None:
        raise Problem(_WRONG_SHAPE, detail + ", so it needs one score for each pixel" * (len(shape) > 2))
    if _seems_transposed(size, frame_size):
        raise Problem(_WRONG_SHAPE, f"{detail}, so it seems transposed")
    if _seems_flattened(size, frame_size):
        raise Problem(_WRONG_SHAPE, f"{detail}, so it seems flattened")
    is_too_large = math.prod(size) > _most_pixels(frame_size)
    if not isinstance(wanted, Resizable):
        raise Problem(_WRONG_SHAPE if is_too_large else _UNDECLARED, detail)
    if is_too_large:
        raise Problem(_TOO_LARGE, f"{shape} for a frame of {frame_size}")
    require_within_limits(*size)
    return size


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def _height_and_width(shape: tuple[int, ...]) -> Size | None:
    lengths = _long_axes(shape)
    lengths = lengths if len(lengths) > 1 else list(shape[-2:])
    if len(lengths) != 2 or min(lengths) < 1 or math.prod(lengths) != math.prod(shape):
        return None
    return lengths[0], lengths[1]


def _seems_transposed(size: Size, frame_size: Size) -> bool:
    """Networks do stretch a frame, but hardly to its own proportions turned on their side."""
    (height, width), (frame_height, frame_width) = size, frame_size
    if (width - height) * (frame_width - frame_height) >= 0 or height == frame_height or width == frame_width:
        return False
    low, high = sorted((height * frame_height, width * frame_width))
    return high <= _SAME_PROPORTIONS * low


def _seems_flattened(size: Size, frame_size: Size) -> bool:
    low, high = sorted((size[0] * frame_size[1], size[1] * frame_size[0]))
    return high > _MOST_STRETCH * low and max(size) > 2 * max(frame_size)


def _most_pixels(frame_size: Size) -> int:
    pixels = math.prod(frame_size)
    return max(pixels, min(limits.RESIZED_PIXEL_RATIO * pixels, limits.RESIZED_PIXELS))
