"""Validates a submission, and points out what is allowed but seldom meant."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.dataset.frames import Frame
from roadboard.formats.buffers import ReusedBuffers
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.obstacle.reader import Kept, read_predictions
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import MapSummary, ScoreSummary
from roadboard.tracks.obstacle.thresholds import Threshold, number_text
from roadboard.util.problems import Problems

_ABOUT_PROBABILITIES = (-1, 2)
"""Noise and resizing take probabilities a little past 0 and 1."""


def check_predictions(
    frames: Sequence[Frame],
    submission: Path,
    options: ReadOptions,
    threshold: float | None,
    keep: Callable[[int, ScoreMap], Kept],
) -> tuple[dict[int, Kept], Receipt, ScoreSummary]:
    """`read_predictions`, with warnings on the receipt. They rest on no label: `threshold` is public.

    A map's values are overwritten once `keep` returns.
    """

    def look_at(number: int, score_map: ScoreMap) -> tuple[MapSummary, Kept]:
        return MapSummary.of(score_map), keep(number, score_map)

    seen, receipt = read_predictions(frames, submission, options, look_at, ReusedBuffers())
    map_summaries = {frames[number]: map_summary for number, (map_summary, _) in seen.items()}
    summary = ScoreSummary.of(map_summaries.values())
    warnings = (*receipt.warnings, *map_warnings(map_summaries, summary, threshold))
    return {number: each for number, (_, each) in seen.items()}, replace(receipt, warnings=warnings), summary


def map_warnings(
    map_summaries: Mapping[Frame, MapSummary], summary: ScoreSummary, threshold: float | None
) -> list[str]:
    """What is allowed but seldom meant."""
    found = Problems()
    are_images_masks = all(each.is_two_valued for each in map_summaries.values() if each.is_image)
    for frame, map_summary in map_summaries.items():
        if map_summary.lowest == map_summary.highest:
            found.add("Constant maps, with one score in every pixel", str(frame))
        elif (
            map_summary.is_image
            and map_summary.is_zeros_and_ones
            and are_images_masks
            and not summary.images_are_masks
        ):
            found.add(
                "PNGs of 0s and 1s among maps of another scale, so that their 1 is nearly 0", str(frame)
            )
    warnings = found.lines()
    if threshold is not None:
        warnings += _misfits(Threshold(threshold, True, summary.score_type), summary, map_summaries.values())
    return warnings


def _misfits(
    threshold: Threshold, summary: ScoreSummary, map_summaries: Collection[MapSummary]
) -> Iterator[str]:
    """Signs that the scores are on another scale than a fixed threshold."""
    start = threshold.lowest_flagged(summary.score_type)
    low, high = _ABOUT_PROBABILITIES
    if summary.highest < start:
        fault = "so no pixel is flagged"
    elif summary.lowest >= start:
        fault = "so every pixel is flagged"
    elif all(each.is_two_valued for each in map_summaries):
        return
    elif 0 < threshold.score < 1 and not low <= summary.lowest <= summary.highest <= high:
        fault = "which seems meant for probabilities"
    elif threshold.score == summary.lowest == 0 and summary.highest <= 1:
        fault = "which seems meant for logits"
    else:
        return
    note = " A PNG's values are fractions of 255, or in 16 bits of 65535." * (
        any(each.is_image for each in map_summaries) and not summary.images_are_masks
    )
    yield (
        f"The scores run from {number_text(summary.lowest)} to {number_text(summary.highest)}, and this "
        f"split has a fixed threshold of {number_text(threshold.score)}, {fault}.{note}"
    )
