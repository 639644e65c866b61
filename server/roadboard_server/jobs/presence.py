"""Which workers are alive."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.database import database_time
from roadboard_server.jobs.models import CPU_QUEUES, WorkerPresence


def announce(session: Session, name: str, queues: Sequence[str], for_seconds: float) -> None:
    now = database_time(session)
    worker = session.get(WorkerPresence, name) or WorkerPresence(name=name, started_at=now)
    worker.queues, worker.expires_at = list(queues), now + timedelta(seconds=for_seconds)
    session.add(worker)


def sign_off(session: Session, name: str) -> None:
    long_gone = WorkerPresence.expires_at < database_time(session) - timedelta(days=1)
    session.execute(sa.delete(WorkerPresence).where(sa.or_(WorkerPresence.name == name, long_gone)))


def living_workers(session: Session) -> Sequence[WorkerPresence]:
    alive = sa.select(WorkerPresence).where(WorkerPresence.expires_at > database_time(session))
    return session.scalars(alive.order_by(WorkerPresence.name)).all()


def worker_command(queue: str) -> str:
    return "roadboard worker" + f" --queue {queue}" * (queue not in CPU_QUEUES)


def has_worker(session: Session, queue: str) -> bool:
    return any(queue in worker.queues for worker in living_workers(session))
