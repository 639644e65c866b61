"""Images as runs of equal pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Runs(NamedTuple):
    """In reading order, and cut at the end of each row."""

    ends: NDArray[np.int32]
    """The flat offset of the pixel after each run."""
    values: NDArray[np.uint16]


def runs_of(pixels: NDArray[Any]) -> Runs:
    is_last = np.ones(pixels.shape, bool)
    np.not_equal(pixels[:, :-1], pixels[:, 1:], out=is_last[:, :-1])
    last = np.flatnonzero(is_last)
    return Runs(last.astype(np.int32) + 1, pixels.ravel()[last].astype(np.uint16))
