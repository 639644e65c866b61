"""The order of waiting jobs. Owners take turns, so that neither a burst nor a rescoring starves anyone."""

from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.broker import Broker
from roadboard_server.database import after_commit, changed
from roadboard_server.jobs.models import Job, JobState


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


def wake_workers(broker: Broker, session: Session) -> None:
    """A rule of every transaction: a job that it has queued gets a message, once that can find it."""
    queued = [job for job in changed(session, Job, "state") if job.state is JobState.QUEUED]
    for queue in sorted({job.queue for job in queued if job.not_before is None}):
        after_commit(session, partial(broker.wake, queue))
