"""What is known about a whole submission once each of its maps has been seen."""

import itertools
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from roadboard.tracks.obstacle.score_maps import FLOAT32, ScoreMap, bands


class MapSummary(NamedTuple):
    """Of one map, void included, so it says nothing of the labels."""

    lowest: np.floating[Any]
    highest: np.floating[Any]
    is_two_valued: bool
    """Or constant."""
    is_zeros_and_ones: bool
    """As stored, which for an image is not its scores."""
    is_image: bool
    score_type: np.dtype[Any]

    @classmethod
    def of(cls, score_map: ScoreMap) -> "MapSummary":
        lowest, highest = score_map.scores(score_map.extremes)
        is_two_valued = _has_only_its_extremes(score_map)
        stored = score_map.extremes if score_map.is_image else (lowest, highest)
        is_zeros_and_ones = is_two_valued and all(value in (0, 1) for value in stored)
        return cls(lowest, highest, is_two_valued, is_zeros_and_ones, score_map.is_image, lowest.dtype)


class ScoreSummary(NamedTuple):
    lowest: np.floating[Any]
    highest: np.floating[Any]
    score_type: np.dtype[Any]
    """The narrowest that holds every score."""
    images_are_masks: bool
    """Then an image's 1 is the score 1. One map cannot tell, since a dim frame looks the same."""

    @classmethod
    def of(cls, map_summaries: Collection[MapSummary]) -> "ScoreSummary":
        are_masks = all(each.is_zeros_and_ones for each in map_summaries) and any(
            each.is_image and each.highest > 0 for each in map_summaries
        )
        lowest, highest = (
            min(each.lowest for each in map_summaries),
            max(each.highest for each in map_summaries),
        )
        if are_masks:
            lowest, highest = np.ceil(lowest), np.ceil(highest)
        return cls(
            lowest, highest, np.result_type(FLOAT32, *{each.score_type for each in map_summaries}), are_masks
        )


def _has_only_its_extremes(score_map: ScoreMap) -> bool:
    values, extremes = score_map.values, score_map.extremes
    if values.dtype == np.float16:  # NumPy compares this type slowly.
        values, extremes = values.view(np.uint16), extremes.view(np.uint16)
    # The middle row settles it for nearly every map.
    parts = itertools.chain([values[len(values) // 2]], bands(values))
    return all(((part == extremes[0]) | (part == extremes[1])).all() for part in parts)
