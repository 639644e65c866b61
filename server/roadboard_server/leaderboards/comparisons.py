"""Two entries of one split, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from roadboard.metrics.differences import PairedScores, Side, pair_scores
from roadboard_server.accounts.models import User
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.leaderboards.privacy import result_access
from roadboard_server.leaderboards.stored_intervals import intervals_of
from roadboard_server.leaderboards.submission_detail import SubmissionSummary, report_from


@dataclass(frozen=True)
class Comparison(PairedScores):
    """It has only the breakdowns that the viewer may see."""

    entries: list[SubmissionSummary]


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
    own, other = (
        Side(
            ranking.scores(report.metrics or {}),
            stored.deviations,
            stored.note,
            report.classes or {},
            report.sequences or {},
        )
        for report, stored in zip(
            reports, (intervals_of(each.evaluation, ranking) for each in accesses), strict=True
        )
    )
    by_sequence = ranking.metric if ranking.metric in track.metrics else track.metrics[0]
    unit = accesses[0].evaluation.truth.unit
    paired = pair_scores(
        own, other, ranking.columns, track.class_metrics, by_sequence, first.sequence_count, unit
    )
    summaries = [
        SubmissionSummary(**{name: getattr(report, name) for name in SubmissionSummary.__dataclass_fields__})
        for report in reports
    ]
    return Comparison(**vars(paired), entries=summaries)
