"""Scores every entry against a new truth beside the old, and then switches the board in one step.

Whatever writes needs the challenge locked.
"""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.tracks import track_named
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.settings import Settings
from roadboard_server.submissions.evaluations import (
    CURRENT,
    cancel_jobs,
    queue_first_evaluation,
    queue_rescorings,
)
from roadboard_server.submissions.listings import publish
from roadboard_server.submissions.models import IS_LIVE, Evaluation, Outcome, Submission
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import tell_team

_GIVEN_UP = "It could not be scored against the corrected labels, through no fault of the file."
_IS_SCORED = Submission.outcome == Outcome.SCORED


@dataclass(frozen=True)
class Rescoring:
    truth_hash: str
    total: int
    done: int
    unfit: int
    """Of those done, how many no longer fit the frames."""
    failed: int
    """On our side. They hold up the switch until an organizer retries or leaves them unranked."""


def start(settings: Settings, session: Session, split: Split, version: TruthVersion) -> None:
    """Earlier scorings against the same truth are used again."""
    abandon(session, split)
    split.next_truth, split.next_metric_revision = version, track_named(version.track_name).metric_revision
    session.flush()
    retry_failed(session, split)
    lacking = sa.select(Submission).where(
        Submission.split_id == split.id,
        _IS_SCORED,
        Submission.id.not_in(
            _of_next_truth(split).with_only_columns(Evaluation.submission_id).correlate(None)
        ),
    )
    queue_rescorings(session, split, session.scalars(lacking.order_by(Submission.submitted_at)).all())
    switch_if_ready(settings, session, split)


def abandon(session: Session, split: Split) -> None:
    cancel_jobs(session, Submission.split_id == split.id, ~Evaluation.is_current)
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.job.state = JobState.CANCELLED
    split.next_truth = split.next_metric_revision = None


def retry_failed(session: Session, split: Split) -> None:
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.unfit_for = None
        leases.retry(evaluation.job)


def give_up_on_failed(settings: Settings, session: Session, split: Split) -> None:
    for evaluation in session.scalars(_of_next_truth(split).where(Job.state == JobState.FAILED)).all():
        evaluation.unfit_for = _GIVEN_UP
    switch_if_ready(settings, session, split)


def count_given_up(session: Session, split: Split) -> int:
    given_up = CURRENT.where(Submission.split_id == split.id, Evaluation.unfit_for == _GIVEN_UP)
    return len(session.scalars(given_up).all())


def progress_of(session: Session, split: Split) -> Rescoring | None:
    if split.next_truth is None:
        return None
    kind = sa.case(
        (Evaluation.unfit_for.is_not(None), "unfit"),
        (Job.state == JobState.DONE, "scored"),
        (Job.state == JobState.FAILED, "failed"),
        else_="waiting",
    ).label("standing")
    rows = _of_next_truth(split).with_only_columns(kind, sa.func.count()).group_by("standing")
    counts = Counter(dict(session.execute(rows).all()))
    done = counts["scored"] + counts["unfit"]
    return Rescoring(split.next_truth.hash, counts.total(), done, counts["unfit"], counts["failed"])


def switch_if_ready(settings: Settings, session: Session, split: Split) -> None:
    progress = progress_of(session, split)
    if progress is None or progress.done < progress.total:
        return
    assert split.next_truth is not None
    assert split.next_metric_revision is not None
    in_split = Submission.split_id == split.id
    # Those that are still waiting for their first scores start again, with the new truth.
    cancel_jobs(session, in_split, Submission.outcome.is_(None))
    successors = session.scalars(_of_next_truth(split)).all()
    outdated = session.scalars(CURRENT.where(in_split, IS_LIVE).order_by(Submission.submitted_at)).all()
    split.truth, split.metric_revision = split.next_truth, split.next_metric_revision
    split.next_truth = split.next_metric_revision = None
    session.flush()
    for evaluation in outdated:
        evaluation.is_current = False
        if evaluation.submission.outcome is None:
            queue_first_evaluation(session, evaluation.submission)
    for evaluation in successors:
        evaluation.is_current = True
        if evaluation.unfit_for == _GIVEN_UP:
            evaluation.job.state = JobState.CANCELLED  # So that a later rescoring tries it afresh.
    publish(session, split)
    if progress.total:
        detail = f"{split.name}: {progress.truth_hash}, {progress.total} entries, {progress.unfit} unranked"
        audit.record(session, audit.Machine.SITE, split.challenge, "switched to the new truth", detail)
        _tell_teams(settings, session, split)


def _of_next_truth(split: Split) -> sa.Select[Evaluation]:
    return (
        sa.select(Evaluation)
        .join(Evaluation.job)
        .join(Evaluation.submission)
        .where(Submission.split_id == split.id, _IS_SCORED, Job.state != JobState.CANCELLED)
        .where(Evaluation.truth_id == split.next_truth_id)
        .where(Evaluation.metric_revision == split.next_metric_revision)
    )


def _tell_teams(settings: Settings, session: Session, split: Split) -> None:
    team_ids = sa.select(Submission.team_id).where(Submission.split_id == split.id, _IS_SCORED)
    body = "The organizers have corrected the labels, and your entries have new scores. No slot was used."
    for team in session.scalars(sa.select(Team).where(Team.id.in_(team_ids))).all():
        tell_team(settings, session, team, f"{split.name} has been rescored", body, f"{split.path}/submit")
