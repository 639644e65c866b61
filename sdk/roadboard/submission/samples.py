"""What the built-in tracks' sample submissions are made of."""

import functools

import imagecodecs
import numpy as np
from numpy.typing import DTypeLike

from roadboard.submission.info import SubmissionInfo

Pixel = int | tuple[int, int, int]


def sample_header() -> bytes:
    """It names no account, so any team can upload it."""
    return bytes(SubmissionInfo(method="Sample submission").to_header().SerializeToString())


@functools.lru_cache(maxsize=64)
def two_bands(height: int, width: int, upper: Pixel, lower: Pixel, dtype: DTypeLike = np.uint8) -> bytes:
    """A PNG. A constant one would be valid too, but earn a warning."""
    pixels = np.full((height, width, *np.shape(lower)), lower, dtype)
    pixels[: height // 2] = upper
    return bytes(imagecodecs.png_encode(pixels))
