"""One reading of a submission: which frames it holds, and everything that is wrong with it."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from roadboard import limits
from roadboard.dataset.frames import Frame, FrameKey
from roadboard.errors import InvalidSubmission, OverLimit, Problem
from roadboard.formats.archives import Archive, ArchiveMember, BrokenArchive
from roadboard.formats.file_types import NPZ
from roadboard.formats.work_budget import WorkBudget
from roadboard.submission.info import ShardInfos, SubmissionInfo
from roadboard.util.parallel import Progress
from roadboard.util.problems import Problems, printable

Item = TypeVar("Item")

FRAME_FILE_TYPES = {"NumPy", NPZ, "HDF5", "PNG", "TIFF"}
"""Files that are one frame each."""
_LEFT_OUT = "Files left out, since they fit no frame of the split or fit less plainly than other files"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a submission. A track passes them on to `read_frame_files`."""

    jobs: int
    """How many threads may be used."""
    progress: Progress
    """To be called with the fraction done."""
    other_splits: Mapping[str, Collection[FrameKey]]
    """Frames that must be refused, by the name of the split that they belong to."""
    only: Collection[int] | None = None
    """For a second reading of a valid file: the numbers of the frames to decode."""
    track_of_file_type: Mapping[str, str] = field(default_factory=dict)
    track_of_field: Mapping[int, str] = field(default_factory=dict)
    """By these, an error can name the track that a file or a protobuf field was probably meant for."""
    resize: bool = False
    """The predictions cover the whole frame, at any size. Only ever set for a track that `can_resize`."""
    whole_frames: Sequence[Frame] | None = None
    """Where a subset is scored: all frames of the split. Files are matched to these, whatever the subset."""

    def wants(self, number: int) -> bool:
        return self.only is None or number in self.only


@dataclass(frozen=True)
class Receipt:
    """What `check` found in a valid submission.

    Attributes:
        info: What the file says about itself.
        frames: The number of frames that the split asks for. The submission has them all.
        ignored_frames: The number of its frames that the split does not ask for.
        warnings: Sentences on what is valid but probably a mistake.
        resize: Whether the caller or the file declared predictions that cover the frame at another size.
    """

    info: SubmissionInfo
    frames: int
    ignored_frames: int
    warnings: tuple[str, ...] = ()
    resize: bool = False


class SubmissionReader:
    """Sees the public frame list and never the labels, so its verdict cannot give them away."""

    def __init__(
        self, path: Path, frames: Sequence[Frame], options: ReadOptions, bytes_per_pixel: int
    ) -> None:
        self._scored = {frame.key: number for number, frame in enumerate(frames)}
        self.frames = frames = options.whole_frames or frames
        self.problems = Problems()
        self.warnings = Problems()
        self.infos = ShardInfos()
        self.options = options
        self.declares_resize = options.resize
        sizes = [bytes_per_pixel * frame.height * frame.width for frame in frames]
        self.budget = WorkBudget(len(frames), sum(sizes), max(sizes, default=0))
        members = limits.ARCHIVE_BASE_MEMBERS + limits.ARCHIVE_MEMBERS_PER_FRAME * len(frames)
        unpacked = limits.UNPACKED_BASE_BYTES + sum(sizes)
        self._open_archive = functools.partial(Archive, path, members, unpacked, budget=self.budget)
        self._archive = self._open_archive(self.problems)
        self._is_broken = False
        self.wanted_path: Callable[[Frame], str] | None = None
        """For a submission of one file for each frame, what the report asks for."""
        self.numbers = {frame.key: number for number, frame in enumerate(frames)}
        self._copies = [0] * len(frames)
        self._seen: set[int] = set()
        self._ignored = 0
        self._first_ignored: FrameKey | None = None
        self._left_out = Problems()

    def read_members(self, read: Callable[[ArchiveMember], Iterator[Item]]) -> Iterator[Item]:
        """What `read` finds in each file. A Problem that it raises ends that file only."""
        try:
            for member in self._archive.members():
                if member.type in FRAME_FILE_TYPES:
                    self.budget.note_frame(member.size or 0)
                try:
                    yield from read(member)
                except Problem as problem:
                    self.problems.add(problem.kind, member.name, problem.detail)
        except BrokenArchive as broken:
            if not self._is_broken:
                self.problems.add(broken.kind, "the archive", broken.detail)
            self._is_broken = True

    def start_over(self) -> None:
        """For a second pass. It may take as much work as the first, and repeats none of its problems."""
        self.budget.start_over()
        self._archive = self._open_archive(Problems())

    def claim(self, key: FrameKey) -> int | None:
        """The frame's number among the track's frames, or None if this copy is not to be scored."""
        number = self.numbers.get(key)
        if number is None:
            self.leave_out(key)
            return None
        self._copies[number] += 1
        if self._copies[number] == 1:
            self.budget.finding.earn(limits.FINDING_STEPS_PER_WANTED_FRAME)
            self.note_progress(number)
            return self._scored.get(key)
        if self._copies[number] == 2:
            self.problems.add("Repeated frames", ",".join(key))
        return None

    def has(self, number: int) -> bool:
        return self._copies[number] > 0

    def note_progress(self, number: int) -> None:
        self._seen.add(number)
        self.options.progress(len(self._seen) / len(self.frames))

    def leave_out(self, key: FrameKey | None, path: str = "") -> None:
        """For a frame or a file that is not scored. It is refused if `key` is of another split."""
        for split, keys in self.options.other_splits.items():
            if key and key in keys and key not in self.numbers:
                self.problems.add(f'Frames that belong to the split "{split}"', ",".join(key))
                return
        self._ignored += 1
        if path:
            self._left_out.add(_LEFT_OUT, path)
        elif key:
            self._first_ignored = min(self._first_ignored or key, key)

    def run(self, read_all: Callable[[], object]) -> Receipt:
        """Calls `read_all`, and raises InvalidSubmission with the whole report if anything was wrong."""
        try:
            read_all()
        except OverLimit as limit:
            raise InvalidSubmission([str(limit), *self.problems.lines()]) from None
        for frame, copies in zip(self.frames, self._copies, strict=True):
            if not copies:
                wanted = f"wanted as {self.wanted_path(frame)}" if self.wanted_path else ""
                self.problems.add("Missing frames", str(frame), wanted)
        info = self.infos.joined(self.problems)
        if not self.problems:
            warnings = tuple(self.warnings.lines())
            return Receipt(info, len(self.frames), self._ignored, warnings, self.declares_resize)
        lines = self.problems.lines()
        if not all(self._copies):
            lines += self._left_out.lines()
        if self._first_ignored and not all(self._copies):
            example = printable(",".join(self._first_ignored))
            lines.append(f"Frames left out since the split has no such name ({self._ignored:,}): {example}")
        raise InvalidSubmission(lines, info)
