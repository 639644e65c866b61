"""Validates a submission by the very reading that scores it."""

from collections.abc import Sequence
from pathlib import Path

from roadboard.dataset.frames import Frame
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.panoptic.reader import read_predictions


def check_predictions(frames: Sequence[Frame], submission: Path, options: ReadOptions) -> Receipt:
    return read_predictions(frames, submission, options, take=lambda number, segments: None)
