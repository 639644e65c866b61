"""Starts reference models on a split, follows them, and takes them off the board."""

import enum
import re
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from roadboard.errors import RoadboardError
from roadboard.model_catalog import MODELS, RunSettings
from roadboard.tracks.result import Scores
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.errors import Conflict, Invalid, NotFound
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import GPU_QUEUE, Job, JobState
from roadboard_server.jobs.presence import has_worker, worker_command
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.overview import PAGE_LENGTH
from roadboard_server.submissions import actions
from roadboard_server.submissions.arrivals import next_arrival
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.job_specs import PREDICT
from roadboard_server.submissions.models import BaselineRun, Evaluation, Listing, Outcome, Submission
from roadboard_server.text import public_name

_FOLDER_NAME = r"\w[^/@\x00-\x1f]{0,99}"
_HUB_NAME = r"(?a:\w[\w.-]{0,99}/\w[\w.-]{0,99}(@\w[\w.-]{0,99}(/\w+){0,2})?)"
_PLAIN_SOURCE = re.compile(f"{_FOLDER_NAME}|{_HUB_NAME}")


class RunState(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SCORING = "scoring"
    SCORED = "scored"
    REPLACED = "replaced"
    FAILED = "failed"
    REMOVED = "removed"


UNFINISHED = (RunState.QUEUED, RunState.RUNNING, RunState.SCORING)


@dataclass(frozen=True)
class RunInfo:
    id: int
    """That of its job."""
    split: str
    method: str
    settings: RunSettings
    started_at: datetime
    state: RunState
    progress: float
    device: str | None
    """What the model runs on or ran on. Null until it has started."""
    error: str | None
    submission_id: str | None
    metrics: Scores | None


@dataclass(frozen=True)
class Baselines:
    has_worker: bool
    """Whether any takes the gpu queue."""
    worker_command: str
    """The command that starts such a worker."""
    runs: list[RunInfo]
    """The latest 100."""


def start(context: OrganizerContext, split: Split, settings: RunSettings, method: str | None) -> RunInfo:
    try:
        settings.require_fit(split.track.name)
    except RoadboardError as error:
        raise Invalid(str(error)) from None
    # Only the host may point a worker at any folder that it likes.
    sources = filter(None, (settings.weights, settings.classifier))
    if isinstance(context.actor, User) and not all(map(_PLAIN_SOURCE.fullmatch, sources)):
        raise Invalid(
            "Give weights as OWNER/NAME on the Hugging Face hub, or as the name of a folder in the "
            "workers' weights folder, which starts with a letter or digit and has no / or @."
        )
    if split.images_hash is None:
        raise Conflict(
            f'The split "{split.name}" has no images. Run `roadboard import` with --images, and give the '
            "split that ground truth. Its scores stay as they are."
        )
    if split.next_truth_id:
        raise Conflict(f'The split "{split.name}" is being rescored. Start the baseline once that has ended.')
    [job] = PREDICT.new_jobs(context.session, f"challenge {context.challenge.id}")
    name = public_name(method, "method name") if method and method.strip() else None
    run = BaselineRun(
        job=job, split=split, settings=asdict(settings), method=name, arrival=next_arrival(context.session)
    )
    context.session.add(run)
    context.session.flush()
    context.record("started a baseline", _title(run), split=split)
    return _info(context, run)


def baselines_of(context: OrganizerContext) -> Baselines:
    runs = context.session.scalars(_runs(context).order_by(BaselineRun.job_id.desc()).limit(PAGE_LENGTH))
    return Baselines(
        has_worker(context.session, GPU_QUEUE),
        worker_command(GPU_QUEUE),
        [_info(context, run) for run in runs.all()],
    )


def info_of(context: OrganizerContext, run_id: int) -> RunInfo:
    return _info(context, _run(context, run_id))


def remove(context: OrganizerContext, run_id: int) -> None:
    """Stops it, or takes it off the board. One that it had replaced then comes back."""
    run = _run(context, run_id)
    _stop(context, run)
    if (submission := run.submission) and submission.outcome is None:
        actions.cancel(context.site, context.session, context.actor, submission)
    elif submission and submission.outcome is Outcome.SCORED:
        actions.withdraw(context.session, context.actor, submission)
    context.record("removed a baseline", _title(run), split=run.split)


def _stop(context: OrganizerContext, run: BaselineRun) -> None:
    job = context.session.get_one(Job, run.job_id, with_for_update=True, populate_existing=True)
    if run.submission is None:
        leases.end(context.session, job, JobState.CANCELLED)


def _runs(context: OrganizerContext) -> sa.Select[BaselineRun]:
    return sa.select(BaselineRun).join(Split).where(Split.challenge_id == context.challenge.id)


def _run(context: OrganizerContext, run_id: int) -> BaselineRun:
    if run := context.session.scalar(_runs(context).where(BaselineRun.job_id == run_id)):
        return run
    raise NotFound("This challenge has no such baseline.")


def _title(run: BaselineRun) -> str:
    return (run.submission.method if run.submission else run.method) or MODELS[run.settings["model"]].title


def _info(context: OrganizerContext, run: BaselineRun) -> RunInfo:
    settings, submission, state = RunSettings(**run.settings), run.submission, _state(context, run)
    evaluation = submission and context.session.scalar(
        CURRENT.where(Evaluation.submission_id == submission.id)
    )
    job = evaluation.job if evaluation else run.job
    return RunInfo(
        id=run.job_id,
        split=run.split.name,
        method=_title(run),
        settings=settings,
        started_at=run.job.created_at,
        state=state,
        progress=job.progress
        if state in UNFINISHED
        else float(submission is not None and submission.outcome is Outcome.SCORED),
        device=run.job.device,
        error=run.refusal or job.last_failure or (submission.error if submission else None)
        if state is RunState.FAILED
        else None,
        submission_id=run.submission_id,
        metrics=evaluation.metrics if evaluation else None,
    )


def _state(context: OrganizerContext, run: BaselineRun) -> RunState:
    if (submission := run.submission) is None:
        states = {
            JobState.QUEUED: RunState.QUEUED,
            JobState.RUNNING: RunState.RUNNING,
            JobState.CANCELLED: RunState.REMOVED,
        }
        return states.get(run.job.state, RunState.FAILED)
    if submission.withdrawn_at or submission.outcome is Outcome.CANCELLED:
        return RunState.REMOVED
    if submission.outcome is Outcome.SCORED and _is_replaced(context, submission):
        return RunState.REPLACED
    return RunState(submission.outcome or RunState.SCORING)


def _is_replaced(context: OrganizerContext, baseline: Submission) -> bool:
    later = (
        sa.select(Listing.id)
        .join(Submission)
        .where(
            Listing.split_id == baseline.split_id,
            Listing.until.is_(None),
            Listing.method == baseline.method,
            Submission.team_id.is_(None),
            Submission.arrival > baseline.arrival,
        )
    )
    return context.session.scalar(later.limit(1)) is not None
