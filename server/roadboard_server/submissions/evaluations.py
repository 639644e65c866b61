"""Queues evaluations, and finds them again."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from roadboard_server.challenges.models import Split
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.submissions.job_specs import SCORE
from roadboard_server.submissions.models import Evaluation, Submission

WITH_SUBMISSION = (
    sa.select(Evaluation)
    .join(Evaluation.submission)
    .options(contains_eager(Evaluation.submission).joinedload(Submission.team))
)
CURRENT = WITH_SUBMISSION.where(Evaluation.is_current)


def evaluation_of(session: Session, job_id: int) -> Evaluation:
    return session.scalars(sa.select(Evaluation).where(Evaluation.job_id == job_id)).one()


def queue_first_evaluation(session: Session, submission: Submission) -> None:
    owner = f"team {submission.team_id}" if submission.team_id else "baselines"
    [job] = SCORE.new_jobs(session, owner)
    split = submission.split
    session.add(_evaluation(submission, job, split.truth_id, split.metric_revision, is_current=True))
    session.flush()


def restart_waiting(session: Session, split: Split) -> None:
    """Gives a new evaluation to each submission that is still waiting for its first scores."""
    waiting = Submission.split_id == split.id, Submission.outcome.is_(None)
    cancel_jobs(session, *waiting)
    for old in session.scalars(CURRENT.where(*waiting).order_by(Submission.arrival)).all():
        old.is_current = False
        queue_first_evaluation(session, old.submission)


def queue_rescorings(session: Session, split: Split, submissions: Sequence[Submission]) -> None:
    assert split.next_truth_id is not None
    assert split.next_metric_revision is not None
    jobs = SCORE.new_jobs(session, f"rescoring {split.id}", len(submissions))
    session.add_all(
        _evaluation(submission, job, split.next_truth_id, split.next_metric_revision, is_current=False)
        for submission, job in zip(submissions, jobs, strict=True)
    )
    session.flush()


def cancel_jobs(session: Session, *conditions: sa.ColumnElement[bool]) -> None:
    """The unfinished ones of the evaluations that meet the conditions."""
    job_ids = sa.select(Evaluation.job_id).join(Evaluation.submission).where(*conditions)
    unfinished = sa.select(Job).where(Job.id.in_(job_ids), Job.state.in_([JobState.QUEUED, JobState.RUNNING]))
    for job in session.scalars(unfinished.with_for_update().execution_options(populate_existing=True)).all():
        leases.end(session, job, JobState.CANCELLED)


def _evaluation(
    submission: Submission, job: Job, truth_id: int, revision: int, is_current: bool
) -> Evaluation:
    return Evaluation(
        submission=submission,
        job=job,
        is_current=is_current,
        file_sha256=submission.sha256,
        truth_id=truth_id,
        metric_revision=revision,
    )
