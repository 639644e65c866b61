"""How one frame's truth is stored: the runs of its pixels that are not void."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ROAD = 0
SPECK = -1
"""An obstacle that is too small for the component metrics. It still counts for the others."""


class Labels(NamedTuple):
    """Flat offsets, in reading order and cut at the end of each row."""

    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    components: NDArray[np.int32]
    """ROAD, SPECK, or an obstacle's number from 1."""

    def to_bytes(self) -> bytes:
        return np.stack(self).astype("<i4").tobytes()

    @classmethod
    def from_bytes(cls, record: bytes) -> "Labels":
        return cls(*np.frombuffer(record, "<i4").reshape(3, -1))

    def content(self) -> bytes | None:
        """Where the road and the obstacles are, however those are numbered. None without any obstacle."""
        is_obstacle = self.components != ROAD
        return self._replace(components=is_obstacle).to_bytes() if is_obstacle.any() else None

    def only(self, *, obstacles: bool) -> "Labels":
        """The runs of the obstacles, or those of the road."""
        is_wanted = (self.components != ROAD) == obstacles
        return Labels(*(column[is_wanted] for column in self))

    def pixel_counts(self) -> tuple[int, int]:
        """Of road, and of obstacles."""
        lengths = self.ends - self.starts
        road = int(lengths[self.components == ROAD].sum())
        return road, int(lengths.sum()) - road
