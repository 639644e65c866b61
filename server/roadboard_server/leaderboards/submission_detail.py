"""Single submissions, as a viewer may see them."""

import enum
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.metrics.intervals import Interval
from roadboard.model_catalog import Provenance
from roadboard.submission.visibility import Visibility
from roadboard.tracks.result import Scores
from roadboard_server.accounts.models import User
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Split
from roadboard_server.errors import Forbidden
from roadboard_server.jobs.models import JobState
from roadboard_server.jobs.presence import has_worker
from roadboard_server.jobs.queues import position_of
from roadboard_server.leaderboards.entries import UNRANKED
from roadboard_server.leaderboards.placements import Replacement, replacement_of
from roadboard_server.leaderboards.privacy import ResultAccess, inside_results, is_own, result_access
from roadboard_server.leaderboards.stored_intervals import intervals_of
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.final_versions import line_in_ranking
from roadboard_server.submissions.galleries import Pictures, pictures_of
from roadboard_server.submissions.listings import About, about_of
from roadboard_server.submissions.models import Evaluation, Interruption, Submission
from roadboard_server.submissions.notifications import link_request
from roadboard_server.submissions.private_scores import private_evaluation
from roadboard_server.submissions.results import CHECKED_PROGRESS
from roadboard_server.submissions.unranked_teams import SAW_LABELS, unranked_team_ids
from roadboard_server.teams.queries import team_of

HISTORY_LENGTH = 200


class State(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SCORED = "scored"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class FileFacts:
    size: int
    sha256: str
    ignored_frames: int | None
    """Frames in the file that the split does not ask for."""
    is_kept: bool
    """Whether it can still be downloaded."""


@dataclass(frozen=True)
class ScoreProvenance:
    truth_hash: str
    metric_revision: int
    scorer_version: str


@dataclass(frozen=True)
class PrivateScores:
    metrics: Scores
    intervals: dict[str, Interval | None]
    interval_note: str


@dataclass(frozen=True)
class Waiting:
    position: int | None
    """1 for the next to be scored; null once it is running."""
    has_worker: bool


@dataclass(frozen=True)
class SubmissionSummary:
    id: str
    challenge: str
    split: str
    team: str | None
    method: str | None
    visibility: Visibility
    submitted_at: datetime
    metrics: Scores | None
    unranked_for: str | None
    """Why it has no rank: it has no metrics after a rescoring, or its team could see the labels."""
    about: About | None
    baseline: Provenance | None
    """Set for a reference model that the organizers ran."""
    state: State = State.SCORED
    progress: float = 1.0
    error: str | None = None
    uses_slot: bool = True
    may_cancel: bool = False
    withdrawn: bool = False
    disqualified_for: str | None = None
    late_for: str | None = None
    """Why it does not count, where the closing was moved to before it."""
    resize: bool | None = None
    """Whether its upload or its file declares predictions at another size. Only for team and organizers."""
    is_own: bool = False
    is_chosen: bool = False
    """Its team has chosen it as its final entry."""
    is_final_entry: bool = False
    """It is its team's final entry, as things stand. Only insiders are told before the ranking is final."""
    is_verified: bool = False
    """An organizer has checked it."""
    link_request: str | None = None
    """Which links it lacks for the final ranking. Only for the team and organizers."""


@dataclass(frozen=True, kw_only=True)
class SubmissionDetail(SubmissionSummary):
    classes: dict[str, Scores] | None
    """On a hidden split, only for organizers or if they allow it."""
    sequences: dict[str, Scores] | None
    """On a hidden split, only for organizers."""
    details: dict[str, Any] | None
    """Such as curves. On a hidden split, only for organizers."""
    pictures: Pictures | None
    """On a hidden split, only for organizers. Others see camera images only if the organizers allow it."""
    intervals: dict[str, Interval | None] | None
    """95%, for each metric. Where one is null, `interval_note` says why."""
    interval_note: str | None
    sequence_count: int | None
    counts: dict[str, int] | None
    receipt: ScoreProvenance | None
    file: FileFacts | None = None
    """Only for the team and organizers, since equal files would unmask an anonymous entry."""
    queue: Waiting | None = None
    warnings: list[str] | None = None
    """What is valid in the file, and probably a mistake. Only for the team and organizers."""
    replaced_by: Replacement | None = None
    """The submission that has its place on the leaderboard that the public sees."""
    final_rank: int | None = None
    award: str | None = None
    private_part: PrivateScores | None = None
    """For organizers. Once the ranking is final, those of final submissions and baselines are public."""


def report_of(session: Session, submission_id: str, viewer: User | None) -> SubmissionDetail:
    access = result_access(session, submission_id, viewer)
    report = report_from(session, access, viewer)
    if report.state is not State.SCORED:
        return report
    if final := line_in_ranking(session, submission_id):
        report = replace(report, final_rank=final.rank, award=final.award)
    is_published = access.split.finalized_at and (final or report.baseline)
    if access.split.has_private_part and (access.is_organizer or is_published):
        scored = session.get_one(Evaluation, final.evaluation_id) if final else access.evaluation
        private = private_evaluation(session, scored)
        if private and private.metrics:
            intervals, _, note = intervals_of(private, access.split.ranking)
            scores = PrivateScores(private.metrics, intervals, note)
            report = replace(report, private_part=scores)
    return replace(report, replaced_by=replacement_of(session, access.split, submission_id))


def report_from(session: Session, access: ResultAccess, viewer: User | None) -> SubmissionDetail:
    require_installed(access.split.track)
    if (listing := access.listing) is None:
        return _inside_report(session, access, viewer)
    evaluation, submission = listing.evaluation, listing.evaluation.submission
    return SubmissionDetail(
        id=submission.id,
        challenge=submission.split.challenge.slug,
        split=submission.split.name,
        team=listing.team_name,
        method=listing.method,
        visibility=Visibility.ANONYMOUS if listing.about is None else Visibility.PUBLIC,
        submitted_at=submission.submitted_at,
        metrics=evaluation.metrics,
        unranked_for=UNRANKED
        if evaluation.metrics is None
        else _mark(session, submission, submission.split.frozen_at),
        about=About(**listing.about) if listing.about else None,
        baseline=Provenance.from_json(submission.baseline),
        is_final_entry=line_in_ranking(session, submission.id) is not None,
        is_verified=listing.is_verified,
        **_figures(session, access),
    )


def own_submission(session: Session, submission_id: str, user: User) -> Submission:
    submission = result_access(session, submission_id, user).evaluation.submission
    if submission.team is None or submission.team != team_of(session, user, submission.split.challenge):
        raise Forbidden("Only a member of the submission's team may do this.")
    require_installed(submission.split.track)
    return submission


def own_history(session: Session, split: Split, user: User) -> list[SubmissionSummary]:
    """The latest submissions of the user's team, newest first."""
    own = inside_results(user).where(Submission.split_id == split.id, is_own(user))
    evaluations = session.scalars(own.order_by(Submission.arrival.desc()).limit(HISTORY_LENGTH)).all()
    final_id = _final_id(session, evaluations[0].submission) if evaluations else None
    return [inside_summary(evaluation, True, final_id) for evaluation in evaluations]


def inside_summary(evaluation: Evaluation, own: bool, final_id: str | None) -> SubmissionSummary:
    submission, job = evaluation.submission, evaluation.job
    state = State(submission.outcome or (State.RUNNING if job.state is JobState.RUNNING else State.QUEUED))
    # How fast the scorer goes, and where it broke down, would tell of the labels.
    progress = CHECKED_PROGRESS if submission.is_checked else job.progress
    return SubmissionSummary(
        id=submission.id,
        challenge=submission.split.challenge.slug,
        split=submission.split.name,
        team=submission.team.name if submission.team else None,
        method=submission.method,
        visibility=submission.visibility,
        submitted_at=submission.submitted_at,
        metrics=evaluation.metrics,
        unranked_for=evaluation.unfit_for,
        about=about_of(submission),
        baseline=Provenance.from_json(submission.baseline),
        state=state,
        progress={State.SCORED: 1.0, State.RUNNING: progress}.get(state, 0.0),
        error=submission.error,
        uses_slot=state not in (State.FAILED, State.CANCELLED)
        or submission.interruption is Interruption.TIMED_OUT,
        may_cancel=submission.outcome is None and not submission.is_checked,
        withdrawn=submission.withdrawn_at is not None,
        disqualified_for=submission.disqualification,
        late_for=submission.late_for,
        resize=submission.resize or evaluation.resize,
        is_own=own,
        is_chosen=submission.is_chosen and state not in (State.FAILED, State.CANCELLED),
        is_final_entry=submission.id == final_id,
        is_verified=submission.is_verified,
        link_request=link_request(submission) if submission.is_offered and not submission.error else None,
    )


def _figures(session: Session, access: ResultAccess) -> dict[str, Any]:
    evaluation = access.evaluation
    is_scored = evaluation.metrics is not None
    origin = (evaluation.truth.hash, evaluation.metric_revision, evaluation.scorer_version or "")
    stored = intervals_of(evaluation, access.split.ranking) if is_scored else None
    return {
        "intervals": stored and stored.intervals,
        "interval_note": stored and stored.note,
        "sequence_count": evaluation.sequence_count,
        "counts": evaluation.counts,
        "classes": evaluation.classes if access.has_classes else None,
        "sequences": evaluation.sequences if access.has_labels else None,
        "details": evaluation.details if access.has_labels else None,
        "pictures": pictures_of(session, evaluation, access.images_hash)
        if is_scored and access.has_labels
        else None,
        "receipt": ScoreProvenance(*origin) if is_scored else None,
    }


def _inside_report(session: Session, access: ResultAccess, viewer: User | None) -> SubmissionDetail:
    evaluation = access.evaluation
    submission, job = evaluation.submission, evaluation.job
    challenge = submission.split.challenge
    team = team_of(session, viewer, challenge)
    own = team is not None and team.id == submission.team_id
    summary = inside_summary(evaluation, own, _final_id(session, submission) if submission.outcome else None)
    is_kept = bool(submission.blob_key) if access.is_organizer else submission.has_file_for_team
    position = position_of(session, job) if summary.state is State.QUEUED else None
    return SubmissionDetail(
        **vars(replace(summary, unranked_for=summary.unranked_for or _mark(session, submission, None))),
        **_figures(session, access),
        file=FileFacts(submission.size, evaluation.file_sha256, evaluation.ignored_frames, is_kept),
        warnings=evaluation.warnings or [],
        queue=None if submission.outcome else Waiting(position, has_worker(session, job.queue)),
    )


def _mark(session: Session, submission: Submission, moment: datetime | None) -> str | None:
    return SAW_LABELS if submission.team_id in unranked_team_ids(session, submission.split, moment) else None


def _final_id(session: Session, submission: Submission) -> str | None:
    """Of the submission's team on its split."""
    split, of_team = submission.split, Submission.team_id == submission.team_id
    if split.finalized_at:
        final = sa.select(FinalEntry.submission_id).join(Submission)
        return session.scalar(final.where(FinalEntry.split_id == split.id, ~FinalEntry.is_out, of_team))
    return next((each.submission_id for each in final_evaluations(session, split, of_team)), None)
