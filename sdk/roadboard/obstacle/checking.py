"""Validates a submission, and points out what is allowed but seldom meant."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.frames import Frame
from roadboard.intake import Options, Receipt
from roadboard.obstacle.predictions import Kept, read_predictions
from roadboard.obstacle.score_maps import ScoreMap
from roadboard.problems import Problems


def check_predictions(
    frames: Sequence[Frame], submission: Path, options: Options, keep: Callable[[int, ScoreMap], Kept]
) -> tuple[dict[int, Kept], Receipt]:
    """`read_predictions`, with warnings on the receipt."""

    def look_at(number: int, score_map: ScoreMap) -> tuple[bool, Kept]:
        return _is_constant(score_map), keep(number, score_map)

    seen, receipt = read_predictions(frames, submission, options, look_at)
    doubts = Problems()
    for number, (is_constant, _) in seen.items():
        if is_constant:
            doubts.add("Constant maps, with one score in every pixel", str(frames[number]))
    kept = {number: each for number, (_, each) in seen.items()}
    return kept, replace(receipt, warnings=tuple(doubts.lines()))


def _is_constant(score_map: ScoreMap) -> bool:
    bits = score_map.values.view(f"u{score_map.values.itemsize}")  # NumPy compares float16 slowly.
    return bool(bits.min() == bits.max()) or score_map.low == score_map.high
