"""Reads and validates an obstacle submission. Nothing here sees the labels."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from roadboard.dataset.frames import Frame, FrameKey, file_key
from roadboard.errors import Problem
from roadboard.formats.archives import ArchiveMember
from roadboard.submission.reader import ReadOptions, Receipt, SubmissionReader
from roadboard.submission.shard_reader import ShardReader
from roadboard.tracks.obstacle.frame_matching import MAP_SUFFIXES, FrameNames
from roadboard.tracks.obstacle.map_files import READERS, read_map_file
from roadboard.tracks.obstacle.map_sizes import Size, wanted_size
from roadboard.tracks.obstacle.proto_codec import SHARD_FORMAT, decode_frame
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.util.parallel import parallel_for_each

Kept = TypeVar("Kept")

_UNPACKED_BYTES_PER_PIXEL = 18


class _Slot(NamedTuple):
    number: int
    by_name_alone: bool


_Pending = tuple[_Slot, Callable[[Size], ScoreMap]]


def read_predictions(
    frames: Sequence[Frame], submission: Path, options: ReadOptions, keep: Callable[[int, ScoreMap], Kept]
) -> tuple[dict[int, Kept], Receipt]:
    """What `keep` made of each frame's number and map, by number. It is called from several threads."""
    return _Reading(frames, submission, options, keep).run()


class _Reading(Generic[Kept]):
    """A map that matches by its name alone only stands in: its sequence's own folder may still come."""

    def __init__(
        self,
        frames: Sequence[Frame],
        submission: Path,
        options: ReadOptions,
        keep: Callable[[int, ScoreMap], Kept],
    ) -> None:
        self._frames = frames
        self._options = options
        self._keep = keep
        self._submission_reader = SubmissionReader(submission, frames, options, _UNPACKED_BYTES_PER_PIXEL)
        self._shards = ShardReader(SHARD_FORMAT, self._submission_reader)
        self._names = FrameNames(self._submission_reader.numbers, options.other_splits)
        self._top_folder = submission.resolve().name if submission.is_dir() else ""
        self._stand_ins: Counter[int] = Counter()
        self._stand_in_problems: dict[int, Problem] = {}
        self._kept: dict[_Slot, Kept] = {}

    def run(self) -> tuple[dict[int, Kept], Receipt]:
        receipt = self._submission_reader.run(self._read_all)
        own_last = sorted(self._kept, key=lambda slot: not slot.by_name_alone)
        return {slot.number: self._kept[slot] for slot in own_last}, receipt

    def _read_all(self) -> None:
        parallel_for_each(
            self._submission_reader.read_members(self._maps_in), lambda: self._decode, self._options.jobs
        )
        # A sequence that has a folder of its own is not to be patched from another.
        with_folders = {
            frame.sequence for n, frame in enumerate(self._frames) if self._submission_reader.has(n)
        }
        for number, copies in self._stand_ins.items():
            frame = self._frames[number]
            is_needed = frame.sequence not in with_folders
            for _ in range(copies):
                (self._submission_reader.claim if is_needed else self._submission_reader.leave_out)(frame.key)
            if is_needed and copies == 1 and (problem := self._stand_in_problems.get(number)):
                self._submission_reader.problems.add(problem.kind, str(frame), problem.detail)

    def _maps_in(self, member: ArchiveMember) -> Iterator[_Pending]:
        spend = self._submission_reader.budget.decoding.spend
        if member.type not in READERS:
            for key, message in self._shards.frames(member):
                if slot := self._slot(key):
                    yield slot, functools.partial(decode_frame, message, spend=spend)
        elif member.is_whole_submission:
            raise Problem(
                "A single score map, which has no name", "send a folder or an archive of all frames"
            )
        elif slot := self._slot(file_key(member.name, MAP_SUFFIXES, self._top_folder)):
            size, limit = member.size or 0, self._shards.frame_limit
            yield slot, read_map_file(member.stream, member.type, size, limit, spend)

    def _slot(self, key: FrameKey) -> _Slot | None:
        match = None if key in self._submission_reader.numbers else self._names.by_name_alone(key)
        if match in self._submission_reader.numbers:
            number = self._submission_reader.numbers[match]
            self._stand_ins[number] += 1
            self._submission_reader.note_progress(number)
            return _Slot(number, True) if self._stand_ins[number] == 1 else None
        claimed = self._submission_reader.claim(match or key)
        return None if claimed is None else _Slot(claimed, False)

    def _decode(self, pending: _Pending) -> None:
        slot, decode = pending
        if not self._options.wants(slot.number):
            return
        frame = self._frames[slot.number]
        try:
            score_map = decode(wanted_size(frame, self._options))
        except Problem as problem:
            if slot.by_name_alone:
                # A fresh one, since this one's traceback holds the file's bytes.
                self._stand_in_problems[slot.number] = Problem(problem.kind, problem.detail)
            else:
                self._submission_reader.problems.add(problem.kind, str(frame), problem.detail)
            return
        if not self._submission_reader.problems:
            self._kept[slot] = self._keep(slot.number, score_map)
