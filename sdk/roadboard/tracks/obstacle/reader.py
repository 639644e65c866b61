"""Reads and validates an obstacle submission. Nothing here sees the labels."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from roadboard.dataset.frames import Frame, FrameKey, file_place
from roadboard.errors import Problem
from roadboard.formats.archives import ArchiveMember
from roadboard.formats.buffers import Allocate, fresh
from roadboard.submission.file_choice import FileChoice
from roadboard.submission.reader import ReadOptions, Receipt, SubmissionReader
from roadboard.submission.shard_reader import ShardReader
from roadboard.tracks.obstacle.map_files import MAP_SUFFIXES, READERS, read_map_file
from roadboard.tracks.obstacle.map_sizes import Size, wanted_size
from roadboard.tracks.obstacle.other_files import OTHER_TYPES, PREVIEW_TYPES, other_file, unknown_file
from roadboard.tracks.obstacle.proto_codec import SHARD_FORMAT, decode_frame
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.util.parallel import parallel_for_each

Kept = TypeVar("Kept")

_UNPACKED_BYTES_PER_PIXEL = 18

_Pending = tuple[int, Callable[[Size], ScoreMap]]


def read_predictions(
    frames: Sequence[Frame],
    submission: Path,
    options: ReadOptions,
    keep: Callable[[int, ScoreMap], Kept],
    allocate: Allocate = fresh,
) -> tuple[dict[int, Kept], Receipt]:
    """What `keep` made of each frame's number and map, by number. It is called from several threads.

    With `ReusedBuffers`, a map's values last only until `keep` returns.
    """
    reader = SubmissionReader(submission, frames, options, _UNPACKED_BYTES_PER_PIXEL)
    shards, choice = ShardReader(SHARD_FORMAT, reader), FileChoice(reader, ".npy")
    top_folder = submission.resolve().name if submission.is_dir() else ""
    spend = reader.budget.decoding.spend
    kept: dict[int, Kept] = {}

    def place_of(member: ArchiveMember) -> FrameKey:
        return file_place(member.name, MAP_SUFFIXES, top_folder)

    def maps_in(member: ArchiveMember) -> Iterator[_Pending]:
        place = place_of(member)
        if member.type in READERS:
            if member.size is None:
                raise Problem(
                    "A single score map, which has no name", "send a folder or an archive of all frames"
                )
            if (number := choice.claim(member, place)) is not None:
                yield (
                    number,
                    read_map_file(
                        member.stream,
                        member.type,
                        member.size,
                        shards.frame_limit,
                        spend,
                        allocate,
                        member.on_disk,
                    ),
                )
        elif member.type in PREVIEW_TYPES and not member.is_whole_submission:
            choice.pass_over(member, place, other_file(member.type))
        elif member.type in OTHER_TYPES and member.type != "text":
            raise other_file(member.type)
        else:
            yield from packed_maps_in(member)

    def packed_maps_in(member: ArchiveMember) -> Iterator[_Pending]:
        try:
            for key, message in shards.frames(member):
                if (number := choice.claim(member, key, is_packed=True)) is not None:
                    yield number, functools.partial(decode_frame, message, spend=spend, allocate=allocate)
        except Problem as problem:
            # One that is named after a frame was meant as its map, as from `array.tofile`.
            if problem.kind.endswith(SHARD_FORMAT.accepted) and choice.fits(member, place_of(member)):
                raise unknown_file(problem.detail) from None
            raise

    def decode(pending: _Pending) -> None:
        number, read_map = pending
        if not options.wants(number):
            return
        try:
            score_map = read_map(wanted_size(frames[number], options))
        except Problem as problem:
            reader.problems.add(problem.kind, str(frames[number]), problem.detail)
            return
        if not reader.problems:
            kept[number] = keep(number, score_map)

    receipt = reader.run(
        lambda: parallel_for_each(choice.read_members(maps_in), lambda: decode, options.jobs)
    )
    return kept, receipt
