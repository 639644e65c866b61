"""The order of waiting jobs. Owners take turns, so that neither a burst nor a rescoring starves anyone."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.jobs.models import Job, JobKind, JobState


def new_jobs(session: Session, kind: JobKind, queue: str, owner: str, count: int = 1) -> list[Job]:
    """For the caller to add."""
    first = next_turn(session, queue, owner)
    return [Job(kind=kind, queue=queue, owner=owner, turn=turn) for turn in range(first, first + count)]


def next_turn(session: Session, queue: str, owner: str) -> int:
    turns = sa.select(sa.func.max(Job.turn)).where(Job.queue == queue, Job.state != JobState.CANCELLED)
    waiting = sa.select(sa.func.min(Job.turn)).where(Job.state == JobState.QUEUED, Job.queue == queue)
    present = (
        session.scalar(sa.select(sa.func.coalesce(waiting.scalar_subquery(), turns.scalar_subquery(), 0)))
        or 0
    )
    # Its finished jobs count too, or two owners with one job each would keep the present turn for ever.
    own_last = session.scalar(turns.where(Job.owner == owner))
    return present if own_last is None else max(present, own_last + 1)


def position_of(session: Session, job: Job) -> int:
    """1 for the job that runs next."""
    is_before = sa.tuple_(Job.turn, Job.id) < (job.turn, job.id)
    before = sa.select(sa.func.count()).where(Job.state == JobState.QUEUED, Job.queue == job.queue, is_before)
    return session.scalars(before).one() + 1
