"""Reads the resampled scores that a worker stored. Nothing here resamples."""

import numpy as np
import sqlalchemy as sa

from roadboard.metrics import bootstrap
from roadboard.metrics.bootstrap import RESAMPLES, Interval, Resamples
from roadboard_server.challenges.ranking import WEIGHTED, Ranking
from roadboard_server.submissions.models import Evaluation

_ROW_BYTES = 4 * RESAMPLES


def ranking_bytes(ranking: Ranking) -> sa.SQLColumnExpression[bytes | None]:
    """No more than `ranking_resamples` needs, since a board reads them for every entry."""
    if ranking.weights:
        return Evaluation.resamples
    start = list(ranking.track.metrics).index(ranking.metric) * _ROW_BYTES
    return sa.func.substr(Evaluation.resamples, start + 1, _ROW_BYTES, type_=sa.LargeBinary)


def ranking_resamples(data: bytes, ranking: Ranking) -> Resamples:
    rows = _rows(data)
    return (
        bootstrap.weighted_resamples(ranking.track.metrics, rows, ranking.weights)
        if ranking.weights
        else rows[0]
    )


def all_resamples(evaluation: Evaluation, ranking: Ranking) -> dict[str, Resamples]:
    """By column; empty with too few sequences."""
    if not evaluation.resamples:
        return {}
    resamples = dict(
        zip([metric.name for metric in ranking.track.metrics], _rows(evaluation.resamples), strict=True)
    )
    return resamples | (
        {WEIGHTED: ranking_resamples(evaluation.resamples, ranking)} if ranking.weights else {}
    )


def stored_intervals(stored: dict[str, list[float] | None] | None) -> dict[str, Interval | None]:
    return {name: (ends[0], ends[1]) if ends else None for name, ends in (stored or {}).items()}


def intervals_of(evaluation: Evaluation, ranking: Ranking) -> dict[str, Interval | None]:
    intervals = stored_intervals(evaluation.intervals)
    if ranking.weights and (resamples := all_resamples(evaluation, ranking)):
        score = ranking.scores(evaluation.metrics or {})[WEIGHTED]
        intervals[WEIGHTED] = bootstrap.interval(resamples[WEIGHTED], score, evaluation.sequence_count or 0)
    return intervals


def _rows(data: bytes) -> Resamples:
    return np.frombuffer(data, "<f4").reshape(-1, RESAMPLES)
