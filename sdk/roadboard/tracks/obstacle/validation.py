"""Validates a submission, and points out what is allowed but seldom meant."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.dataset.frames import Frame
from roadboard.submission.reader import Options, Receipt
from roadboard.tracks.obstacle.reader import Kept, read_predictions
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.score_summary import Outline, Survey
from roadboard.tracks.obstacle.thresholds import Threshold, number_text
from roadboard.util.problems import Problems

_ABOUT_PROBABILITIES = (-1, 2)
"""Noise and resizing take probabilities a little past 0 and 1."""


def check_predictions(
    frames: Sequence[Frame],
    submission: Path,
    options: Options,
    threshold: float | None,
    keep: Callable[[int, ScoreMap], Kept],
) -> tuple[dict[int, Kept], Receipt, Survey]:
    """`read_predictions`, with warnings on the receipt. They rest on no label: `threshold` is public."""

    def look_at(number: int, score_map: ScoreMap) -> tuple[Outline, Kept]:
        return Outline.of(score_map), keep(number, score_map)

    seen, receipt = read_predictions(frames, submission, options, look_at)
    outlines = {frames[number]: outline for number, (outline, _) in seen.items()}
    survey, found = Survey.of(outlines.values()), Problems()
    are_images_masks = all(each.is_two_valued for each in outlines.values() if each.is_image)
    for frame, outline in outlines.items():
        if outline.lowest == outline.highest:
            found.add("Constant maps, with one score in every pixel", str(frame))
        elif (
            outline.is_image
            and outline.is_zeros_and_ones
            and are_images_masks
            and not survey.images_are_masks
        ):
            found.add(
                "PNGs of 0s and 1s among maps of another scale, so that their 1 is nearly 0", str(frame)
            )
    warnings = found.lines()
    if threshold is not None:
        warnings += _misfits(Threshold(threshold, True, survey.score_type), survey, outlines.values())
    kept = {number: each for number, (_, each) in seen.items()}
    return kept, replace(receipt, warnings=tuple(warnings)), survey


def _misfits(threshold: Threshold, survey: Survey, outlines: Collection[Outline]) -> Iterator[str]:
    """Signs that the scores are on another scale than a fixed threshold."""
    start = threshold.lowest_flagged(survey.score_type)
    low, high = _ABOUT_PROBABILITIES
    if survey.highest < start:
        fault = "so no pixel is flagged"
    elif survey.lowest >= start:
        fault = "so every pixel is flagged"
    elif all(each.is_two_valued for each in outlines):
        return
    elif 0 < threshold.score < 1 and not low <= survey.lowest <= survey.highest <= high:
        fault = "which seems meant for probabilities"
    elif threshold.score == survey.lowest == 0 and survey.highest <= 1:
        fault = "which seems meant for logits"
    else:
        return
    note = " A PNG's values are fractions of 255, or in 16 bits of 65535." * (
        any(each.is_image for each in outlines) and not survey.images_are_masks
    )
    yield (
        f"The scores run from {number_text(survey.lowest)} to {number_text(survey.highest)}, and this split "
        f"has a fixed threshold of {number_text(threshold.score)}, {fault}.{note}"
    )
