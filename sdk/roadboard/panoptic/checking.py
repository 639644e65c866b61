"""Validates a submission, and points out what is allowed but seldom meant."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.frames import Frame
from roadboard.intake import Options, Receipt
from roadboard.panoptic.classes import NO_TRACK
from roadboard.panoptic.predictions import read_predictions
from roadboard.panoptic.segments import Segments
from roadboard.problems import Problems


def check_predictions(frames: Sequence[Frame], submission: Path, options: Options) -> Receipt:
    doubts = Problems()

    def look_at(number: int, segments: Segments) -> None:
        where = str(frames[number])
        if len(segments.classes) == 1:
            doubts.add("Constant maps, with one value in every pixel", where)
        is_unmapped_thing = (segments.tracks != NO_TRACK) & (segments.mappings < 0)
        has_no_id = segments.tracks & 0xFFFFFFFF == 0
        if (is_unmapped_thing & has_no_id).any():
            doubts.add("Images with things without an id, which count as one object per class", where)
        if (is_unmapped_thing & ~has_no_id).any() and (segments.mappings >= 0).any():
            doubts.add(
                "Images with things that their id mapping lacks, whose local ids count as global", where
            )

    return replace(read_predictions(frames, submission, options, look_at), warnings=tuple(doubts.lines()))
