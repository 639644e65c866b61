"""Reads and validates a step submission. Nothing here sees the labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.dataset.frames import Frame
from roadboard.errors import InvalidSubmission, OverLimit
from roadboard.formats.png import Png
from roadboard.formats.work_budget import WorkBudget
from roadboard.submission.frame_files import read_frame_files
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.step.channel_order import ChannelOrder
from roadboard.tracks.step.classes import Classes
from roadboard.tracks.step.colour_runs import colour_runs
from roadboard.tracks.step.segments import SegmentDecoder
from roadboard.tracks.stq.png_to_rle import RunDecoder, require_size_of
from roadboard.tracks.stq.segments import NO_TRACK, TakeSegments
from roadboard.tracks.stq.track_census import TrackCensus
from roadboard.tracks.stq.warnings import THINGS_WITHOUT_ID, look_for_constant_map
from roadboard.util.problems import Problems

_BYTES_PER_PIXEL = 5
"""RGBA that does not compress, with room to spare."""
_IDS_ON_STUFF = (
    "Images with ids on stuff, which are ignored; if OpenCV wrote them, red and blue may be swapped"
)


def read_predictions(
    frames: Sequence[Frame], classes: Classes, submission: Path, options: ReadOptions, take: TakeSegments
) -> Receipt:
    decoder, order, warnings = SegmentDecoder(classes), ChannelOrder(), Problems()
    census = TrackCensus("sequence")

    def visit(number: int, png: Png) -> None:
        frame, segments = frames[number], decoder.decode(png)
        look_for_constant_map(warnings, frame, segments)
        if ((segments.tracks != NO_TRACK) & (segments.tracks & 0xFFFF == 0)).any():
            warnings.add(THINGS_WITHOUT_ID, str(frame))
        if segments.has_ids_on_stuff:
            warnings.add(_IDS_ON_STUFF, str(frame))
        order.look_at(str(frame), segments)
        census.add(frame.sequence, segments.tracks)
        take(number, segments)

    receipt = _read_pngs(frames, submission, options, visit)
    try:
        census.finish()
    except OverLimit as limit:
        raise InvalidSubmission([str(limit)], receipt.info) from None
    if options.only is None and options.whole_frames is None and (faults := order.faults()):
        raise InvalidSubmission(faults.lines(), receipt.info)
    return replace(receipt, warnings=(*receipt.warnings, *warnings.lines()))


def check_without_classes(frames: Sequence[Frame], submission: Path, options: ReadOptions) -> Receipt:
    """A site's frame list has no settings while a frozen leaderboard hides new ground truth."""
    decoder = RunDecoder()
    receipt = _read_pngs(frames, submission, options, lambda _, png: colour_runs(png, decoder))
    unchecked = "The frame list names no classes, so they were not checked. The site will check them."
    return replace(receipt, warnings=(*receipt.warnings, unchecked))


def _read_pngs(
    frames: Sequence[Frame],
    submission: Path,
    options: ReadOptions,
    visit: Callable[[int, Png], object],
) -> Receipt:
    sizes = [_BYTES_PER_PIXEL * frame.height * frame.width for frame in frames]
    budget, is_folder = WorkBudget(len(frames), sum(sizes), max(sizes, default=0)), submission.is_dir()
    budget.note_file(0 if is_folder else submission.stat().st_size)

    def parse(number: int, data: bytes) -> None:
        if is_folder:
            budget.note_file(len(data))
        png = Png.parse(data, budget.decoding.spend)
        require_size_of(frames[number], png)
        visit(number, png)

    return read_frame_files(frames, submission, options, [".png"], parse, _BYTES_PER_PIXEL)
