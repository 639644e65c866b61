"""A challenge's unfinished and failed jobs, and trying them again."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job, JobKind, JobState
from roadboard_server.jobs.presence import living_workers
from roadboard_server.organizing.desk import Desk
from roadboard_server.organizing.overview import PAGE_LENGTH
from roadboard_server.refusals import Conflict, NotFound
from roadboard_server.submissions.evaluations import queue_first_evaluation
from roadboard_server.submissions.models import (
    BaselineRun,
    Charge,
    Evaluation,
    Outcome,
    StoredGallery,
    Submission,
)


@dataclass(frozen=True)
class WorkerInfo:
    name: str
    queues: list[str]
    started_at: datetime
    is_busy: bool


@dataclass(frozen=True)
class JobInfo:
    id: int
    kind: JobKind
    state: JobState
    submission_id: str | None
    """Null while a reference model makes it."""
    created_at: datetime
    worker: str | None
    progress: float
    failures: int
    last_failure: str | None


@dataclass(frozen=True)
class Work:
    workers: list[WorkerInfo]
    counts: dict[JobState, int]
    jobs: list[JobInfo]
    """Up to 100 of each state."""


def work_of(desk: Desk) -> Work:
    session = desk.session
    busy = set(session.scalars(sa.select(Job.worker).where(Job.state == JobState.RUNNING)))
    workers = [
        WorkerInfo(each.name, each.queues, each.started_at, each.name in busy)
        for each in living_workers(session)
    ]
    counts, jobs = {}, []
    for state in (JobState.FAILED, JobState.RUNNING, JobState.QUEUED):
        found = _jobs(desk).where(Job.state == state)
        counts[state] = session.scalars(sa.select(sa.func.count()).select_from(found.subquery())).one()
        order = (Job.id.desc(),) if state is JobState.FAILED else (Job.kind.desc(), Job.turn, Job.id)
        jobs += [
            JobInfo(
                job.id,
                job.kind,
                state,
                of.submission_id if of else None,
                job.created_at,
                job.worker,
                job.progress,
                job.failures,
                job.last_failure,
            )
            for job, of in session.execute(found.order_by(*order).limit(PAGE_LENGTH))
        ]
    return Work(workers, counts, jobs)


def retry(desk: Desk, job_id: int) -> None:
    """A submission that failed on our side keeps its time, whatever the deadline, and its slot."""
    row = desk.session.execute(_jobs(desk).where(Job.id == job_id)).one_or_none()
    if row is None:
        raise NotFound("This challenge has no such job.")
    job, evaluation = row
    if job.state is not JobState.FAILED:
        raise Conflict("Only a job that has failed can be tried again.")
    if evaluation and evaluation.submission.blob_key is None:
        raise Conflict("Its file is no longer kept.")
    if evaluation and evaluation.submission.outcome is Outcome.FAILED:
        _score_afresh(desk, evaluation)
    else:
        if evaluation and job.kind is JobKind.SCORE:
            evaluation.unfit_for = None
        leases.retry(job)
    desk.record("retried a job", f"{job.kind} of {evaluation.submission_id if evaluation else 'a baseline'}")


def _score_afresh(desk: Desk, evaluation: Evaluation) -> None:
    """With a new evaluation, since the split may have another truth by now."""
    submission = evaluation.submission
    if submission.split.finalized_at:
        raise Conflict("The ranking of its split is final.")
    evaluation.job.state, evaluation.is_current = JobState.CANCELLED, False
    submission.outcome = submission.error = None
    desk.session.execute(
        sa.update(Charge).where(Charge.submission_id == submission.id).values(refunded_at=None)
    )
    queue_first_evaluation(desk.session, submission)


def _jobs(desk: Desk) -> sa.Select[Job, Evaluation]:
    """The evaluation is None for a reference model's job."""
    links = sa.union_all(
        sa.select(Evaluation.job_id, Evaluation.id.label("evaluation_id"), Submission.split_id).join(
            Submission
        ),
        sa.select(StoredGallery.job_id, Evaluation.id, Submission.split_id)
        .join(StoredGallery.evaluation)
        .join(Submission),
        sa.select(BaselineRun.job_id, sa.null(), BaselineRun.split_id),
    ).subquery()
    return (
        sa.select(Job, Evaluation)
        .join(links, links.c.job_id == Job.id)
        .outerjoin(Evaluation, Evaluation.id == links.c.evaluation_id)
        .where(links.c.split_id.in_([split.id for split in desk.challenge.splits]))
    )
