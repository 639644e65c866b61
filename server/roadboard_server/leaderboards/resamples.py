"""Reads the resampled scores that a worker stored. Nothing here resamples."""

from collections.abc import Mapping

import numpy as np

from roadboard.metrics import bootstrap
from roadboard.metrics.bootstrap import RESAMPLES, Interval, Resamples
from roadboard_server.challenges.ranking import WEIGHTED, Ranking
from roadboard_server.submissions.models import Evaluation

_UNDEFINED = np.full(RESAMPLES, np.nan, np.float32)


def metrics_behind(ranking: Ranking) -> list[str]:
    """No more than the ranking metric needs, since a board reads them for every row."""
    if not ranking.weights:
        return [ranking.metric.name]
    return [each.name for each in ranking.track.metrics if {each.name, each.group} & ranking.weights.keys()]


def column_resamples(stored: Mapping[str, bytes], ranking: Ranking) -> dict[str, Resamples]:
    """By the board's columns, from the stored ones by metric. Any that is not stored is NaN."""
    if not stored:
        return {}
    by_name = {
        each.name: np.frombuffer(stored[each.name], "<f4") if each.name in stored else _UNDEFINED
        for each in ranking.track.metrics
    }
    if ranking.weights:
        rows = np.stack(list(by_name.values()))
        by_name[WEIGHTED] = bootstrap.weighted_resamples(ranking.track.metrics, rows, ranking.weights)
    return by_name


def all_resamples(evaluation: Evaluation, ranking: Ranking) -> dict[str, Resamples]:
    """By column; empty with too few sequences."""
    return column_resamples({each.metric: each.scores for each in evaluation.resamples}, ranking)


def stored_intervals(stored: dict[str, list[float] | None] | None) -> dict[str, Interval | None]:
    return {name: (ends[0], ends[1]) if ends else None for name, ends in (stored or {}).items()}


def intervals_of(evaluation: Evaluation, ranking: Ranking) -> dict[str, Interval | None]:
    intervals = stored_intervals(evaluation.intervals)
    if ranking.weights and (resamples := all_resamples(evaluation, ranking)):
        score = ranking.scores(evaluation.metrics or {})[WEIGHTED]
        intervals[WEIGHTED] = bootstrap.interval(resamples[WEIGHTED], score, evaluation.sequence_count or 0)
    return intervals
