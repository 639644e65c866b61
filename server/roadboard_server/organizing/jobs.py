"""A challenge's unfinished and failed jobs, and stopping them or trying them again."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from roadboard_server.errors import Conflict, NotFound
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import Job, JobKind, JobState
from roadboard_server.jobs.presence import living_workers, worker_command
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.overview import PAGE_LENGTH
from roadboard_server.organizing.subjects import Subject, baseline_subject, submission_subject
from roadboard_server.submissions.evaluations import queue_first_evaluation
from roadboard_server.submissions.job_specs import JOB_SPECS
from roadboard_server.submissions.models import BaselineRun, Evaluation, Interruption, Outcome, Submission
from roadboard_server.submissions.notifications import notify_of_entry
from roadboard_server.submissions.quota_models import Charge
from roadboard_server.submissions.results import STOPPED, end_free_of_charge

_ENDED = (JobState.FAILED, JobState.CANCELLED)
_WITH_TEAMS = selectinload(Evaluation.submission).joinedload(Submission.team)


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
    subject: Subject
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
    """Up to 100 of each state. The cancelled ones are submissions that an organizer stopped."""
    missing_workers: list[str]
    """For queued jobs that no running worker takes: the commands that start one."""


def work_of(context: OrganizerContext) -> Work:
    session = context.session
    busy = set(session.scalars(sa.select(Job.worker).where(Job.state == JobState.RUNNING)))
    workers = [
        WorkerInfo(each.name, each.queues, each.started_at, each.name in busy)
        for each in living_workers(session)
    ]
    counts, jobs = {}, []
    for state in (JobState.FAILED, JobState.RUNNING, JobState.QUEUED, JobState.CANCELLED):
        found = _jobs(context).where(Job.state == state)
        if state is JobState.CANCELLED:  # Only those that can be tried again.
            is_stopped = Evaluation.submission.has(
                sa.and_(Submission.interruption == Interruption.STOPPED, Submission.blob_key.is_not(None))
            )
            found = found.where(Evaluation.is_current, is_stopped)
        counts[state] = session.scalars(sa.select(sa.func.count()).select_from(found.subquery())).one()
        order = (Job.id.desc(),) if state in _ENDED else (Job.kind.desc(), Job.turn, Job.id)
        jobs += [
            JobInfo(
                job.id,
                job.kind,
                state,
                of.submission_id if of else None,
                submission_subject(of.submission) if of else _baseline_subject(context, job),
                job.created_at,
                job.worker,
                job.progress,
                job.failures,
                job.last_failure,
            )
            for job, of in session.execute(found.options(_WITH_TEAMS).order_by(*order).limit(PAGE_LENGTH))
        ]
    return Work(workers, counts, jobs, _missing_workers(context, workers))


def _missing_workers(context: OrganizerContext, workers: list[WorkerInfo]) -> list[str]:
    waiting = _jobs(context).where(Job.state == JobState.QUEUED).with_only_columns(Job.queue).distinct()
    unserved = set(context.session.scalars(waiting)).difference(*(each.queues for each in workers))
    return sorted(set(map(worker_command, unserved)))


def _baseline_subject(context: OrganizerContext, job: Job) -> Subject:
    run = context.session.get_one(BaselineRun, job.id)
    return baseline_subject(run.method or run.settings["model"], run.split)


def cancel(context: OrganizerContext, job_id: int) -> None:
    """A submission that waits for its first scores gets its slot back, and keeps its file for a retry."""
    job, evaluation = _job(context, job_id)
    if job.state not in (JobState.QUEUED, JobState.RUNNING):
        raise Conflict(f"This job has already ended as {job.state}.")
    if evaluation and JOB_SPECS[job.kind].gives_scores and evaluation.submission.outcome is not None:
        # Its rescoring then waits, as for any failure, until the organizers say what becomes of the entry.
        job.last_failure = "An organizer stopped it."
        leases.end(context.session, job, JobState.FAILED)
    else:
        leases.end(context.session, job, JobState.CANCELLED)
    if evaluation and (submission := evaluation.submission).outcome is None:
        end_free_of_charge(context.session, submission, Outcome.CANCELLED, STOPPED)
        submission.interruption = Interruption.STOPPED
        notify_of_entry(
            context.site.settings,
            context.session,
            submission,
            "is cancelled, and does not count against your quota",
            STOPPED,
        )
    _record(context, "cancelled a job", job, evaluation)


def retry(context: OrganizerContext, job_id: int) -> None:
    """A submission keeps its time, whatever the deadline, and uses its slot again."""
    job, evaluation = _job(context, job_id)
    was_stopped = (
        evaluation and evaluation.is_current and evaluation.submission.interruption is Interruption.STOPPED
    )
    if job.state is not JobState.FAILED and not was_stopped:
        raise Conflict("Only a job that has failed, or a submission that was stopped, can be tried again.")
    if evaluation and evaluation.submission.blob_key is None and JOB_SPECS[job.kind].needs_file:
        raise Conflict("Its file is no longer kept.")
    if evaluation and evaluation.submission.outcome in (Outcome.FAILED, Outcome.CANCELLED):
        _score_afresh(context, evaluation)
    else:
        if evaluation and JOB_SPECS[job.kind].gives_scores:
            evaluation.unfit_for, evaluation.is_given_up = None, False
        leases.retry(context.session, job)
    _record(context, "retried a job", job, evaluation)


def _job(context: OrganizerContext, job_id: int) -> tuple[Job, Evaluation | None]:
    """Locked, so that no worker ends it meanwhile."""
    if context.session.scalar(_jobs(context).where(Job.id == job_id)) is None:
        raise NotFound("This challenge has no such job.")
    context.session.get_one(Job, job_id, with_for_update=True, populate_existing=True)
    job, evaluation = context.session.execute(_jobs(context).where(Job.id == job_id)).one()
    return job, evaluation


def _record(context: OrganizerContext, action: str, job: Job, evaluation: Evaluation | None) -> None:
    activity = JOB_SPECS[job.kind].activity
    if evaluation:
        context.record(action, f"{activity} this submission", submission=evaluation.submission)
    else:
        context.record(action, f"{activity}: {_baseline_subject(context, job).words}")


def _score_afresh(context: OrganizerContext, evaluation: Evaluation) -> None:
    """With a new evaluation, since the split may have another truth by now."""
    submission = evaluation.submission
    if submission.split.finalized_at and not submission.split.is_after_final(submission.submitted_at):
        raise Conflict("The ranking of its split is final.")
    evaluation.job.state, evaluation.is_current = JobState.CANCELLED, False
    submission.outcome = submission.error = submission.interruption = None
    context.session.execute(
        sa.update(Charge).where(Charge.submission_id == submission.id).values(refunded_at=None)
    )
    queue_first_evaluation(context.session, submission)


def _jobs(context: OrganizerContext) -> sa.Select[Job, Evaluation]:
    """The evaluation is None for a reference model's job."""
    links = sa.union_all(*(spec.subjects for spec in JOB_SPECS.values())).subquery()
    return (
        sa.select(Job, Evaluation)
        .join(links, links.c.job_id == Job.id)
        .outerjoin(Evaluation, Evaluation.id == links.c.evaluation_id)
        .where(links.c.split_id.in_([split.id for split in context.challenge.splits]))
    )
