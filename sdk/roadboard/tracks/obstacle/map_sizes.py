"""Which shapes a score map may have."""

import numpy as np

from roadboard.dataset.frames import Frame
from roadboard.errors import Problem
from roadboard.formats.png import require_within_limits
from roadboard.submission.reader import ReadOptions

Size = tuple[int, int]


def wanted_size(frame: Frame, options: ReadOptions) -> Size:
    return frame.height, frame.width


def map_size(shape: tuple[int, ...], wanted: Size | None) -> Size:
    """Checks a declared shape, before anything is read. Spare axes of length 1 are allowed."""
    lengths = [length for length in shape if length != 1]
    if wanted is None:
        lengths = lengths if len(lengths) > 1 else list(shape[-2:])
        if (
            len(lengths) != 2
            or min(lengths) < 1
            or np.prod(lengths, dtype=float) != np.prod(shape, dtype=float)
        ):
            raise Problem("Score maps that are not height by width", f"shape {shape}")
        require_within_limits(*lengths)
        return lengths[0], lengths[1]
    wanted_lengths = [length for length in wanted if length != 1]
    if lengths != wanted_lengths:
        transposed = ", so it seems transposed" * (lengths[::-1] == wanted_lengths)
        raise Problem("Score maps of the wrong shape", f"{shape} instead of {wanted}{transposed}")
    return wanted
