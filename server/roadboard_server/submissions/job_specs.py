"""All that differs between the kinds of job, but for the work itself, which is in roadboard_worker.jobs."""

from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.tracks.registry import installed_tracks
from roadboard_server.challenges.models import TruthVersion
from roadboard_server.jobs.models import GPU_QUEUE, PICTURE_QUEUE, PRIVATE_QUEUE, SCORING_QUEUE, Job, JobKind
from roadboard_server.jobs.queues import next_turn
from roadboard_server.settings import Settings
from roadboard_server.submissions.models import (
    BaselineRun,
    Evaluation,
    IntervalUpdate,
    StoredGallery,
    Submission,
)


@dataclass(frozen=True)
class JobSpec:
    kind: JobKind
    queue: str
    activity: str
    """What such a job is doing, for the organizers."""
    subjects: sa.Select[int, int | None, int]
    """A row for each job of this kind: its id, its evaluation's if it has one, and its split's."""
    limits: Callable[[Settings], tuple[float, int]] = lambda settings: (
        settings.job_time_limit_seconds,
        settings.job_memory_limit,
    )
    """The seconds and bytes of one attempt."""
    gives_scores: bool = False
    """Its failure decides what becomes of a submission or a rescoring."""
    needs_file: bool = True
    """It is of no use once the submitted file is gone."""
    waits_for_disk: bool = True
    """A full disk makes it wait, and uses no attempt."""

    def new_jobs(self, session: Session, owner: str, count: int = 1) -> list[Job]:
        """For the caller to add."""
        first = next_turn(session, self.queue, owner)
        return [Job(kind=self.kind, queue=self.queue, owner=owner, turn=first + n) for n in range(count)]

    def evaluation_of(self, session: Session, job_id: int) -> Evaluation | None:
        subjects = self.subjects.subquery()
        found = sa.select(Evaluation).join(subjects, subjects.c.evaluation_id == Evaluation.id)
        return session.scalar(found.where(subjects.c.job_id == job_id))


_EVALUATION_ID = Evaluation.id.label("evaluation_id")
_EVALUATIONS = sa.select(Evaluation.job_id, _EVALUATION_ID, Submission.split_id).join(Submission)

SCORE = JobSpec(
    JobKind.SCORE,
    SCORING_QUEUE,
    "Scoring",
    _EVALUATIONS.where(Evaluation.public_id.is_(None)),
    gives_scores=True,
)
SCORE_PRIVATE = JobSpec(
    JobKind.SCORE_PRIVATE,
    PRIVATE_QUEUE,
    "Scoring the private part of",
    _EVALUATIONS.where(Evaluation.public_id.is_not(None)),
    gives_scores=True,
)
DRAW = JobSpec(
    JobKind.DRAW,
    PICTURE_QUEUE,
    "Drawing pictures for",
    sa.select(StoredGallery.job_id, _EVALUATION_ID, Submission.split_id)
    .join(StoredGallery.evaluation)
    .join(Submission),
)
INTERVALS = JobSpec(
    JobKind.INTERVALS,
    PICTURE_QUEUE,
    "Updating the intervals of",
    sa.select(
        sa.type_coerce(IntervalUpdate.job_id, sa.Integer).label("job_id"), _EVALUATION_ID, Submission.split_id
    )
    .select_from(IntervalUpdate)
    .join(Evaluation)
    .join(Submission),
    needs_file=False,
)
PREDICT = JobSpec(
    JobKind.PREDICT,
    GPU_QUEUE,
    "Running a reference model",
    sa.select(BaselineRun.job_id, sa.cast(None, sa.Integer).label("evaluation_id"), BaselineRun.split_id),
    limits=lambda settings: (settings.model_time_limit_seconds, settings.model_memory_limit),
    waits_for_disk=False,  # A model would fill it again at every try.
)
JOB_SPECS = {spec.kind: spec for spec in (SCORE, SCORE_PRIVATE, DRAW, INTERVALS, PREDICT)}


def can_run_here() -> sa.ColumnElement[bool]:
    """Of a job. One whose track this process lacks stays queued, however long, for a worker that has it."""
    lacking = sa.select(TruthVersion.id).where(TruthVersion.track_name.not_in(list(installed_tracks())))
    blocked = (
        spec.subjects.where(spec.subjects.selected_columns.job_id == Job.id, Evaluation.truth_id.in_(lacking))
        for spec in (SCORE, SCORE_PRIVATE, DRAW, INTERVALS)
    )
    return sa.and_(*(~each.exists() for each in blocked))
