"""The scores on a split's private part. They have a job of their own, of which no team sees anything.

Each belongs to an evaluation on the public part, and is queued when that one is both scored and current.
"""

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import PRIVATE_QUEUE, Job, JobKind, JobState, WorkerPresence
from roadboard_server.submissions.evaluations import CURRENT, cancel_jobs, evaluation_of
from roadboard_server.submissions.job_specs import SCORE_PRIVATE, can_run_here
from roadboard_server.submissions.models import Evaluation, Submission
from roadboard_server.times import utc_now

PRIVATE = aliased(Evaluation, name="private")


def with_private(*conditions: sa.ColumnElement[bool]) -> sa.Select[Evaluation, Evaluation]:
    """Pairs of a current evaluation and its private one, which may have no scores yet."""
    return CURRENT.add_columns(PRIVATE).join(PRIVATE, PRIVATE.public_id == Evaluation.id).where(*conditions)


def private_evaluation(session: Session, public: Evaluation) -> Evaluation | None:
    return session.scalar(sa.select(Evaluation).where(Evaluation.public_id == public.id))


def queue_private_scoring(session: Session, public: Evaluation) -> None:
    if not (public.submission.split.has_private_part and public.is_current and public.metrics):
        return
    if public.submission.split.finalized_at and public.submission.team_id:
        return
    if (earlier := private_evaluation(session, public)) is None:
        [job] = SCORE_PRIVATE.new_jobs(session, public.job.owner)
        same = ("submission_id", "file_sha256", "truth_id", "metric_revision")
        facts = {name: getattr(public, name) for name in same}
        session.add(Evaluation(**facts, job=job, is_current=False, public_id=public.id))
    elif earlier.job.state is JobState.CANCELLED:  # The split has gone back to earlier ground truth.
        leases.retry(session, earlier.job)


def drop_private_scoring(session: Session, public: Evaluation) -> None:
    """Its scores, if it has none yet, are no longer wanted."""
    cancel_jobs(session, Evaluation.public_id == public.id)
    if (private := private_evaluation(session, public)) and private.job.state is JobState.FAILED:
        private.job.state = JobState.CANCELLED


def submissions_with_private_job(split: Split, *states: JobState) -> sa.Select[str]:
    """Their ids."""
    found = sa.select(PRIVATE.submission_id).join(PRIVATE.job).where(PRIVATE.public_id.is_not(None))
    in_split = sa.select(Submission.id).where(Submission.split_id == split.id).correlate(None)
    return found.where(Job.state.in_(states), PRIVATE.submission_id.in_(in_split))


def must_give_way(session: Session, claim: Claim) -> bool:
    """Whether other work waits for this worker. A team could otherwise time the job by its next upload.

    Once the split has closed, the job runs to its end, so that a busy site cannot hold up the final ranking.
    """
    if claim.kind is not JobKind.SCORE_PRIVATE:
        return False
    evaluation = evaluation_of(session, claim.job_id)
    worker = session.get(WorkerPresence, evaluation.job.worker)
    if worker is None or phase_of(evaluation.submission.split, utc_now()) in (Phase.CLOSED, Phase.FINAL):
        return False
    more_urgent = worker.queues[: worker.queues.index(PRIVATE_QUEUE)]
    return not leases.waiting_by_queue(session, can_run_here()).keys().isdisjoint(more_urgent)
