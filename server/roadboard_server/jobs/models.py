import enum
from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.database import Base
from roadboard_server.times import utc_now

SCORING_QUEUE = "scoring"
PICTURE_QUEUE = "pictures"
PRIVATE_QUEUE = "private"
GPU_QUEUE = "gpu"
CPU_QUEUES = (SCORING_QUEUE, PICTURE_QUEUE, PRIVATE_QUEUE)
QUEUES = (*CPU_QUEUES, GPU_QUEUE)


class JobKind(enum.StrEnum):
    SCORE = "score"
    SCORE_PRIVATE = "private"
    DRAW = "draw"
    INTERVALS = "intervals"
    PREDICT = "predict"


class JobState(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "queue", "turn"), Index(None, "queue", "owner", "turn"))

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[JobKind]
    queue: Mapped[str]
    owner: Mapped[str]
    turn: Mapped[int]
    """Jobs run in the order of this and the id. One owner's waiting jobs have a turn each."""
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    attempt: Mapped[int] = mapped_column(default=0)
    """Goes up with each claim. Only the holder of the latest number may write."""
    failures: Mapped[int] = mapped_column(default=0)
    forgiven: Mapped[int] = mapped_column(default=0)
    """Its failures before an organizer last gave it new attempts."""
    last_failure: Mapped[str | None]
    """For operators. It may quote the labels, so no team sees it."""
    worker: Mapped[str | None]
    device: Mapped[str | None]
    """What a reference model runs on, in words, once an attempt has found out."""
    progress: Mapped[float] = mapped_column(default=0.0)
    not_before: Mapped[datetime | None]
    """After a failure it waits, so that a short outage does not use up its attempts."""
    lease_expires_at: Mapped[datetime | None]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    seconds: Mapped[float | None]
    """Of its last attempt."""


class WorkerPresence(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queues: Mapped[list[str]]
    started_at: Mapped[datetime]
    expires_at: Mapped[datetime]
    """A living worker keeps putting this off."""
