"""Validates a submission by the very reading that scores it."""

from collections.abc import Sequence
from pathlib import Path

from roadboard.frames import Frame
from roadboard.intake import Options, Receipt
from roadboard.panoptic.predictions import read_predictions


def check_predictions(frames: Sequence[Frame], submission: Path, options: Options) -> Receipt:
    return read_predictions(frames, submission, options, take=lambda number, segments: None)
