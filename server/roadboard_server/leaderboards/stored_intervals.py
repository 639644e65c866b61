"""Reads the intervals and deviations that a worker stored, and adds those of a weighted score."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from roadboard.metrics.intervals import WEIGHTED_NOTE, Interval, may_weigh, score_interval
from roadboard.metrics.jackknife import Deviations, weighted_deviations
from roadboard.tracks.result import Scores
from roadboard_server.challenges.ranking import WEIGHTED, Ranking
from roadboard_server.submissions.models import Evaluation

_WAITING = "Intervals from an older release are being computed again, and will be back shortly."


class ColumnIntervals(NamedTuple):
    intervals: dict[str, Interval | None]
    deviations: dict[str, Deviations]
    """Only of the columns that have an interval."""
    note: str


def metrics_behind(ranking: Ranking) -> list[str]:
    """No more than the ranking metric needs, since a board reads them for every row."""
    if not ranking.weights:
        return [ranking.metric.name]
    return [each.name for each in ranking.track.metrics if {each.name, each.group} & ranking.weights.keys()]


def column_intervals(
    ranking: Ranking,
    scores: Scores,
    stored: Mapping[str, Any] | None,
    blobs: Mapping[str, bytes],
    note: str | None,
) -> ColumnIntervals:
    """`scores` are by column, and the rest is an evaluation's."""
    intervals = {name: (ends[0], ends[1]) if (ends := (stored or {}).get(name)) else None for name in scores}
    deviations = {name: np.frombuffer(blob, "<f8") for name, blob in blobs.items()}
    note = _WAITING if note is None else note
    if (weights := ranking.weights) and deviations:
        metrics = ranking.track.metrics
        weighted = weighted_deviations(metrics, scores, deviations, weights)
        if not may_weigh(metrics, scores, intervals, weights):
            note = f"{note} {WEIGHTED_NOTE}".strip()
        elif weighted is not None:
            deviations[WEIGHTED] = weighted
            intervals[WEIGHTED] = score_interval(scores[WEIGHTED], weighted, ranking.metric)
    shown = {name: own for name, own in deviations.items() if intervals.get(name)}
    return ColumnIntervals(intervals, shown, note)


def intervals_of(evaluation: Evaluation, ranking: Ranking) -> ColumnIntervals:
    blobs = {each.metric: each.changes for each in evaluation.deviations}
    scores = ranking.scores(evaluation.metrics or {})
    return column_intervals(ranking, scores, evaluation.intervals, blobs, evaluation.interval_note)
