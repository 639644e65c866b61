"""The work that reading one file may take. It is counted, never timed, so a file has one verdict anywhere.

A step is about a microsecond. Most of the budget is earned by frames as they come, so that a file of
junk is refused as soon by a large split as by a small one.
"""

import threading
from collections import Counter
from collections.abc import Callable

from roadboard import limits
from roadboard.errors import OverLimit

Spend = Callable[[int, str], None]
"""Told the steps that some work takes, and what in the file causes it. Raises OverLimit."""


def unmetered(steps: int, cause: str) -> None:
    """For a person's own files."""


class StepCounter:
    """For any thread."""

    def __init__(self, steps: int) -> None:
        self._left = steps
        self._causes: Counter[str] = Counter()
        self._lock = threading.Lock()

    def earn(self, steps: int) -> None:
        with self._lock:
            self._left += steps

    def spend(self, steps: int, cause: str) -> None:
        with self._lock:
            self._left -= steps
            self._causes[cause] += steps
            if self._left < 0:
                [(main_cause, _)] = self._causes.most_common(1)
                raise OverLimit(
                    f"It takes more work to read than this split's limit, mostly for its {main_cause}."
                )


class WorkBudget:
    def __init__(self, frames: int, split_bytes: int, frame_bytes: int) -> None:
        """The split's frames, and the most that all of them and one of them take when not compressed."""
        self._frames, self._split_bytes, self._frame_bytes = frames, split_bytes, frame_bytes
        self.finding = StepCounter(0)
        """For archives and protobuf fields, which are read in order."""
        self.decoding = StepCounter(
            limits.DECODING_BASE_STEPS
            + limits.DECODING_STEPS_PER_FRAME * frames
            + split_bytes // limits.SPLIT_BYTES_PER_DECODING_STEP
        )
        """For images. Nothing is earned once they start, so the order of threads cannot matter."""
        self._is_second_pass = False
        self._start()

    def _start(self) -> None:
        self.finding.earn(limits.FINDING_BASE_STEPS)
        self._earning_frames = limits.ARCHIVE_BASE_MEMBERS + limits.ARCHIVE_MEMBERS_PER_FRAME * self._frames
        self._unpackable = limits.SPARE_BASE_BYTES

    def start_over(self) -> None:
        """For a second pass, which earns again what the file and its frames bring. Decoding goes on."""
        self._start()
        self._is_second_pass = True

    def note_file(self, size: int) -> None:
        """Bytes that were really sent buy some work, up to what the split could need."""
        most = limits.FINDING_BOUGHT_BASE_STEPS + limits.FINDING_BOUGHT_STEPS_PER_FRAME * self._frames
        self.finding.earn(min(size // limits.FILE_BYTES_PER_STEP, most))
        if not self._is_second_pass:
            self.decoding.earn(min(size, self._split_bytes) // limits.FILE_BYTES_PER_STEP)
        self._earning_frames += min(size // limits.FILE_BYTES_PER_FRAME, limits.BOUGHT_FRAMES)
        self._unpackable += min(limits.SPARE_RATIO * size, limits.SPARE_BOUGHT_BYTES + self._split_bytes)

    def note_frame(self, size: int) -> None:
        """Asked for or not: a file may be for a whole data set, of which the split is a part."""
        if self._earning_frames:
            self._earning_frames -= 1
            size = min(size, self._frame_bytes) + limits.FRAME_WRAPPING_BYTES
            self._unpackable += size
            self.finding.earn(limits.FINDING_STEPS_PER_ITEM + size // limits.FRAME_BYTES_PER_STEP)

    def unpack(self, size: int) -> None:
        self._unpackable -= size
        if self._unpackable < 0:
            raise OverLimit("It unpacks to more than this split's limit for data that is no prediction.")
