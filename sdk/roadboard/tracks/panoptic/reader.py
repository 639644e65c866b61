"""Reads and validates a panoptic submission. Nothing here sees the labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.errors import InvalidSubmission, Problem
from roadboard.submission.reader import ReadOptions, Receipt, SubmissionReader
from roadboard.submission.shard_reader import ShardReader
from roadboard.tracks.panoptic.proto_codec import SHARD_FORMAT
from roadboard.tracks.panoptic.segments import SegmentDecoder, label_png
from roadboard.tracks.panoptic.warnings import SubmissionWarnings
from roadboard.tracks.panoptic.wide_ids import WideIds
from roadboard.tracks.stq.png_to_rle import require_size_of
from roadboard.tracks.stq.segments import TakeSegments
from roadboard.tracks.stq.track_census import TrackCensus
from roadboard.util.parallel import parallel_for_each
from roadboard.v1.panoptic_pb2 import CameraSegmentationFrame

_UNPACKED_BYTES_PER_PIXEL = 3
_OTHER_SPLIT = (
    "None of its contexts is in this split. It is probably for another split, such as the test split "
    "in place of the validation split, or else its contexts are misnamed."
)


def read_predictions(
    frames: Sequence[Frame], submission: Path, options: ReadOptions, take: TakeSegments
) -> Receipt:
    """Gives `take` each frame's number and segments, from several threads, while no fault has been seen."""
    submission_reader = SubmissionReader(submission, frames, options, _UNPACKED_BYTES_PER_PIXEL)
    census, wide_ids, warnings = TrackCensus("context"), WideIds(), SubmissionWarnings()

    contexts = {frame.sequence for frame in frames}
    known: set[bool] = set()  # Whether the split has the contexts of the file's frames.

    def frame_key(message: CameraSegmentationFrame) -> FrameKey:
        key = SHARD_FORMAT.frame_key(message)
        known.add(key[0] in contexts)
        return key

    def make_handler() -> Callable[[tuple[int, CameraSegmentationFrame]], None]:
        decoder = SegmentDecoder()

        def handle(item: tuple[int, CameraSegmentationFrame]) -> None:
            number, message = item
            if not options.wants(number):
                return
            frame, label = frames[number], message.camera_segmentation_label
            try:
                png = label_png(label, submission_reader.budget.decoding.spend)
                require_size_of(frame, png)
                segments = decoder.decode(label, png)
            except Problem as problem:
                submission_reader.problems.add(problem.kind, str(frame), problem.detail)
                return
            warnings.look_at_image(frame, segments)
            wide_ids.keep_apart(frame.sequence, segments)
            census.add(frame.sequence, segments.tracks)
            if not submission_reader.problems:
                take(number, segments)

        return handle

    def read_all() -> None:
        shards = ShardReader(replace(SHARD_FORMAT, frame_key=frame_key), submission_reader)
        parallel_for_each(submission_reader.read_members(shards.claimed_frames), make_handler, options.jobs)
        for context, tracks in census.finish().items():
            warnings.look_at_context(context, tracks)

    try:
        receipt = submission_reader.run(read_all)
    except InvalidSubmission as invalid:
        # Without `info`, it was not read to its end. A site names the other split itself, if it has it.
        if (
            known == {False}
            and invalid.info
            and not any("belong to the split" in line for line in invalid.problems)
        ):
            raise InvalidSubmission([*invalid.problems, _OTHER_SPLIT], invalid.info) from None
        raise
    return replace(receipt, warnings=warnings.lines())
