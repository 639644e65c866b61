"""Two entries of one split, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from roadboard.metrics import bootstrap
from roadboard.metrics.bootstrap import Interval
from roadboard.metrics.metric import Metric
from roadboard.tracks.result import Scores
from roadboard_server.accounts.models import User
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.leaderboards.privacy import result_access
from roadboard_server.leaderboards.resamples import all_resamples
from roadboard_server.leaderboards.submission_detail import SubmissionSummary, report_from


@dataclass(frozen=True)
class Difference:
    name: str
    first: float | None
    second: float | None
    difference: float | None
    """The first less the second."""
    interval: Interval | None
    """95%, from resamples that both share. Only the totals have one."""
    ahead: int | None
    """0 or 1 for the better one. Null if they are equal, or if the interval holds 0."""


@dataclass(frozen=True)
class Breakdown:
    by: str
    metric: Metric
    rows: list[Difference]
    """From the first's largest lead to the second's."""


@dataclass(frozen=True)
class Comparison:
    entries: list[SubmissionSummary]
    sequence_count: int
    unit: str
    """What that counts: `sequence`, or `image` for stills."""
    columns: list[Metric]
    differences: list[Difference]
    breakdowns: list[Breakdown]
    """Those that the viewer may see."""


def compare(session: Session, submission_ids: Sequence[str], viewer: User | None) -> Comparison:
    if len(submission_ids) != 2:
        raise Invalid(f"Choose exactly two submissions to compare, not {len(submission_ids)}.")
    accesses = [result_access(session, submission_id, viewer) for submission_id in submission_ids]
    first, second = reports = [report_from(session, access, viewer) for access in accesses]
    if accesses[0].split is not accesses[1].split:
        raise Conflict("These submissions are of different splits.")
    if not (first.metrics and second.metrics and first.sequence_count):
        raise Conflict("Both submissions need scores to be compared.")
    if accesses[0].evaluation.truth_id != accesses[1].evaluation.truth_id:
        raise Conflict(
            "These submissions were scored against different ground truth, so they cannot be compared now."
        )
    if accesses[0].evaluation.metric_revision != accesses[1].evaluation.metric_revision:
        raise Conflict("These submissions were scored with different revisions of the metrics.")
    ranking, track = accesses[0].split.ranking, accesses[0].split.track
    scores = ranking.scores(first.metrics), ranking.scores(second.metrics)
    own_resamples, other_resamples = (all_resamples(access.evaluation, ranking) for access in accesses)
    differences = []
    for metric in ranking.columns:
        gap = _difference(metric.name, metric, *scores, None).difference
        paired = (
            own_resamples[metric.name] - other_resamples[metric.name]
            if metric.name in own_resamples
            else None
        )
        interval = None if paired is None else bootstrap.interval(paired, gap, first.sequence_count, metric)
        differences.append(_difference(metric.name, metric, *scores, interval))
    unit = accesses[0].evaluation.truth.unit
    by_sequence = ranking.metric if ranking.metric in track.metrics else track.metrics[0]
    breakdowns = [
        _breakdown("class", metric, first.classes, second.classes) for metric in track.class_metrics
    ]
    breakdowns.append(_breakdown(unit, by_sequence, first.sequences, second.sequences))
    summaries = [
        SubmissionSummary(**{name: getattr(report, name) for name in SubmissionSummary.__dataclass_fields__})
        for report in reports
    ]
    return Comparison(
        summaries,
        first.sequence_count,
        unit,
        ranking.columns,
        differences,
        [each for each in breakdowns if each.rows],
    )


def _breakdown(
    by: str, metric: Metric, first: Mapping[str, Scores] | None, second: Mapping[str, Scores] | None
) -> Breakdown:
    rows = (
        [_difference(name, metric, scores, second[name], None) for name, scores in first.items()]
        if first and second
        else []
    )
    sign = -1 if metric.higher_is_better else 1
    known = [row for row in rows if row.difference is not None]
    return Breakdown(by, metric, sorted(known, key=lambda row: sign * (row.difference or 0)))


def _difference(
    name: str, metric: Metric, first: Scores, second: Scores, interval: Interval | None
) -> Difference:
    own, other = first.get(metric.name), second.get(metric.name)
    gap = None if own is None or other is None else own - other
    is_clear = gap and not (interval and interval[0] <= 0 <= interval[1])
    ahead = int((gap > 0) != metric.higher_is_better) if gap and is_clear else None
    return Difference(name, own, other, gap, interval, ahead)
