"""How one image's truth is stored: a table of regions, and runs that point into it.

A region is all pixels of one class, track and camera coverage. Reading them needs no Numba.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.stq.segments import NO_TRACK


class Regions(NamedTuple):
    table: NDArray[np.int64]
    """A row of class, track and coverage for each region."""
    run_lengths: NDArray[np.uint16]
    run_regions: NDArray[np.uint16]

    def to_bytes(self) -> bytes:
        parts = (np.array([len(self.table)], "<i8"), self.table.astype("<i8"))
        runs = (self.run_lengths.astype("<u2"), self.run_regions.astype("<u2"))
        return b"".join(part.tobytes() for part in (*parts, *runs))

    @classmethod
    def from_bytes(cls, record: bytes) -> "Regions":
        count = int.from_bytes(record[:8], "little")
        table = np.frombuffer(record, "<i8", 3 * count, offset=8).reshape(count, 3)
        runs = np.frombuffer(record, "<u2", offset=8 + table.nbytes)
        return cls(table, runs[: len(runs) // 2], runs[len(runs) // 2 :])

    def tracks(self) -> list[int]:
        return [track for track in self.table[:, 1].tolist() if track > NO_TRACK]

    def class_runs(self, renumber: bool = False) -> bytes | None:
        """The image of classes alone, whatever its ids and coverage. None if it has only one class.

        With `renumber`, it is also the same whatever numbers its classes have.
        """
        classes = self.table[self.run_regions, 0]
        is_last = np.append(classes[:-1] != classes[1:], True)
        if is_last.sum() == 1:
            return None
        classes = classes[is_last]
        if renumber:
            _, first_runs, kinds = np.unique(classes, return_index=True, return_inverse=True)
            classes = first_runs[kinds]
        ends = np.cumsum(self.run_lengths, dtype=np.int64)
        return np.stack([ends[is_last], classes]).astype("<i8").tobytes()
