"""An image as runs of segments, each with a class and a track."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadboard.submission.reader import ReadOptions, Receipt

TRACK_BITS = 40
"""A track is one integer: 8 bits of class above the 32 bits of its id."""
NO_TRACK = 0
"""In place of a track. Void is no thing, so this is no real one."""
CROWD = -1
"""In place of a true track, for things that are not tracked."""


@dataclass(slots=True)
class Segments:
    run_ends: NDArray[np.int32]
    run_segments: NDArray[np.uint16]
    classes: NDArray[np.int64]
    tracks: NDArray[np.int64]


TakeSegments = Callable[[int, Segments], None]
"""Given a frame's number and its prediction, from any thread."""
ReadPredictions = Callable[[ReadOptions, TakeSegments], Receipt]
"""One reading of a submission, in a track's own format."""


def track_class(track: int) -> int:
    return track >> 32
