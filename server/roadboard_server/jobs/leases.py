"""Claims, leases and attempts.

Each function needs a writing transaction. One that also locks a challenge must do that before it locks a job.
"""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.database import database_time
from roadboard_server.jobs.models import Job, JobKind, JobState
from roadboard_server.jobs.queues import next_turn


@dataclass(frozen=True)
class Claim:
    job_id: int
    attempt: int
    kind: JobKind


def claim_next(
    session: Session, queue: str, worker: str, lease_seconds: float, *conditions: sa.ColumnElement[bool]
) -> Claim | None:
    waiting = sa.select(Job).where(_is_due(session), Job.queue == queue, *conditions)
    job = session.scalar(waiting.order_by(Job.turn, Job.id).limit(1).with_for_update(skip_locked=True))
    if job is None:
        return None
    job.state, job.worker, job.attempt = JobState.RUNNING, worker, job.attempt + 1
    job.started_at = database_time(session)
    job.lease_expires_at = job.started_at + timedelta(seconds=lease_seconds)
    return Claim(job.id, job.attempt, job.kind)


def held_job(session: Session, claim: Claim) -> Job | None:
    """The job, locked; or None if it was cancelled, deleted or passed on. The attempt then writes nothing."""
    job = session.get(Job, claim.job_id, with_for_update=True, populate_existing=True)
    return job if job and (job.state, job.attempt) == (JobState.RUNNING, claim.attempt) else None


def renew(session: Session, claim: Claim, progress: float, lease_seconds: float) -> bool:
    """The heartbeat. False means stop working."""
    if job := held_job(session, claim):
        job.progress = progress
        job.lease_expires_at = database_time(session) + timedelta(seconds=lease_seconds)
    return job is not None


def name_device(session: Session, claim: Claim, device: str) -> None:
    if job := held_job(session, claim):
        job.device = device


def release(session: Session, claim: Claim) -> None:
    """Hands the job back without counting a failure, as when a worker is told to stop."""
    if job := held_job(session, claim):
        _requeue(job)


def postpone(session: Session, job: Job, reason: str, wait_seconds: float) -> None:
    _requeue(job)
    job.last_failure = reason
    job.not_before = database_time(session) + timedelta(seconds=wait_seconds)


def end(session: Session, job: Job, state: JobState) -> None:
    job.state, job.lease_expires_at, job.finished_at = state, None, database_time(session)
    job.seconds = (job.finished_at - job.started_at).total_seconds() if job.started_at else None


def count_failure(session: Session, job: Job, reason: str, max_attempts: int, wait_seconds: float) -> None:
    """Leaves the job queued or, after its last attempt, failed."""
    job.failures, job.last_failure = job.failures + 1, reason
    if job.failures - job.forgiven < max_attempts:
        _requeue(job)
        job.not_before = database_time(session) + timedelta(
            seconds=wait_seconds * (job.failures - job.forgiven)
        )
    else:
        end(session, job, JobState.FAILED)


def retry(session: Session, job: Job) -> None:
    """Gives a job that has failed all of its attempts again, in its owner's next turn."""
    job.turn = next_turn(session, job.queue, job.owner)
    _requeue(job)
    job.forgiven, job.not_before, job.finished_at = job.failures, None, None


def expired_job(session: Session) -> Job | None:
    is_expired = (Job.state == JobState.RUNNING, Job.lease_expires_at < database_time(session))
    return session.scalar(sa.select(Job).where(*is_expired).limit(1).with_for_update(skip_locked=True))


def waiting_by_queue(session: Session, *conditions: sa.ColumnElement[bool]) -> dict[str, int]:
    counts = sa.select(Job.queue, sa.func.count()).where(_is_due(session), *conditions).group_by(Job.queue)
    return dict(session.execute(counts).all())


def _is_due(session: Session) -> sa.ColumnElement[bool]:
    has_waited = sa.or_(Job.not_before.is_(None), Job.not_before <= database_time(session))
    return sa.and_(Job.state == JobState.QUEUED, has_waited)


def _requeue(job: Job) -> None:
    job.state, job.progress, job.lease_expires_at = JobState.QUEUED, 0.0, None
    job.device = None
