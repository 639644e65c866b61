"""One frame's scores, in the narrowest type that holds them exactly."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem, RoadboardError
from roadboard.formats.file_array import FileArray

FLOAT32, FLOAT64, LONG_DOUBLE = map(np.dtype, (np.float32, np.float64, np.longdouble))
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)

_LONG_DOUBLE_DIGITS = np.finfo(np.longdouble).nmant + 1
_FLOAT32_INTEGERS = 1 << 24
"""It holds every integer up to here."""
_BAND_PIXELS = 1 << 15


class ScoreMap:
    """Raises Problem for NaN or infinity."""

    def __init__(
        self, values: NDArray[Any], low: float = 0.0, high: float = 1.0, *, is_image: bool = False
    ) -> None:
        self.values = values
        """Height by width, in any memory order: floats, uint8, uint16, or 64-bit integers."""
        self.low, self.high = low, high
        """For uint8 and uint16, the scores that the type's lowest and highest value stand for."""
        self.is_image = is_image
        """Its range is only a convention, which a submission of 0s and 1s does not follow."""
        self.in_file: FileArray | None = None
        """Where the same values can be read again."""
        self.extremes = _extremes(values)
        """The lowest and the highest of the values."""
        if not np.isfinite(self.extremes).all():
            raise Problem("Score maps with NaN or infinity")

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> "ScoreMap":
        """Numbers stand for themselves."""
        require_real_type(array.dtype)
        native = array.dtype.newbyteorder("=")
        if native in (np.bool_, np.uint8, np.uint16):
            values = array.astype(np.uint16 if native == np.uint16 else np.uint8, copy=False)
            return cls(values, 0.0, 256.0**values.itemsize - 1)
        if native == np.float16:
            return cls(array.astype(native, copy=False))
        if np.can_cast(native, FLOAT32):
            return cls(array.astype(FLOAT32, copy=False))
        if native.kind != "f":
            small = cls(array.astype(FLOAT32))
            if abs(small.extremes).max() < _FLOAT32_INTEGERS:
                return small
        for narrower in (FLOAT32,) if native == FLOAT64 else (FLOAT32, FLOAT64):
            if (narrow := _exactly_as(array, narrower)) is not None:
                return cls(narrow)
        return cls(array.astype(native, copy=False))

    @property
    def score_type(self) -> np.dtype[Any]:
        if self.values.itemsize <= FLOAT32.itemsize:
            return FLOAT32
        if self.values.dtype.kind == "f":
            return self.values.dtype
        if _LONG_DOUBLE_DIGITS < 64:
            raise RoadboardError(
                "This machine cannot compare integers over 2**53 exactly. Score them on Linux."
            )
        return LONG_DOUBLE

    def scores(self, values: NDArray[Any]) -> NDArray[Any]:
        """What some of its values stand for, in `score_type`."""
        if values.dtype.kind == "u" and values.itemsize <= 2:
            top = np.iinfo(values.dtype).max
            return (self.low + (self.high - self.low) * values.astype(FLOAT64) / top).astype(FLOAT32)
        return values.astype(self.score_type, copy=False)

    def as_mask(self) -> "ScoreMap":
        """For a submission whose images hold 0s and 1s."""
        if not self.is_image:
            return self
        mask = copy.copy(self)
        mask.high, mask.is_image = float(np.iinfo(self.values.dtype).max), False
        return mask


def bands(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views that cover a map in its memory's order, and each fit the processor's cache."""
    rows = array.T if np.isfortran(array) else array
    step = max(1, _BAND_PIXELS // rows.shape[1])
    return (rows[top : top + step] for top in range(0, len(rows), step))


def _exactly_as(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """None if that would round any value."""
    narrow = np.empty(array.shape, dtype, order="F" if np.isfortran(array) else "C")
    with np.errstate(all="ignore"):
        for source, target in zip(bands(array), bands(narrow), strict=True):
            target[...] = source
            if array.dtype.kind == "f":
                is_exact = (target == source).all()
            else:
                # NumPy would compare in float64, which rounds. Past the type's end, a cast back is undefined.
                is_inside = float(target.max()) <= np.iinfo(array.dtype).max
                is_exact = is_inside and (target.astype(array.dtype) == source).all()
            if not is_exact:
                return None
    return narrow


def _extremes(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype != np.float16:
        with np.errstate(invalid="ignore"):
            return np.array([values.min(), values.max()], values.dtype)
    # NumPy compares this type slowly. Its bits rise with the magnitude, and the negative half comes last.
    bits = values.view(np.uint16)
    if (last := bits.max()) < 0x8000:
        ends = bits.min(), last
    else:
        ends = last, highest if (highest := values.view(np.int16).max()) >= 0 else bits.min()
    return np.array(ends, np.uint16).view(np.float16)


def require_real_type(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "fiub":
        raise Problem("Score maps that are not real numbers", f"their type is {dtype}")
    if dtype.itemsize > 8 and (dtype.itemsize, _LONG_DOUBLE_DIGITS) != (16, 64):
        raise Problem("Long doubles, which are read only on x86-64", "save float64")


def require_range(low: float, high: float, largest: float = LARGEST_FLOAT32) -> None:
    if not -largest <= low <= high <= largest:
        raise Problem("Score maps whose range is not two finite numbers in order", f"{low} to {high}")
