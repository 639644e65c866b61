"""How a reference model's job ends: as a submission without a team, or with the model's refusal."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.model_catalog import FinishedRun
from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import JobState
from roadboard_server.site import Site
from roadboard_server.submissions.evaluations import queue_first_evaluation
from roadboard_server.submissions.files import blob_key, new_id
from roadboard_server.submissions.models import BaselineRun, Submission

_log = logging.getLogger(__name__)


def run_of(session: Session, job_id: int) -> BaselineRun:
    return session.get_one(BaselineRun, job_id)


def record_predictions(site: Site, claim: Claim, file: Path, finished: FinishedRun) -> None:
    """From here on the file is scored like any other. No quota, date or roster applies to it."""
    submission_id = new_id()
    with file.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    site.require_disk_room(size := file.stat().st_size)
    site.blobs.put_copy(file, blob_key(submission_id))
    with _ending(site, claim) as (session, run):
        if run:
            run.submission = Submission(
                id=submission_id,
                split=run.split,
                submitted_at=run.job.created_at,
                arrival=run.arrival,
                method=finished.method,
                visibility=Visibility.PUBLIC,
                description="",
                uses_video=finished.uses_video,
                uses_outlier_exposure=finished.uses_outlier_exposure,
                baseline=asdict(finished.provenance),
                blob_key=blob_key(submission_id),
                size=size,
                sha256=sha256,
            )
            session.flush()
            queue_first_evaluation(session, run.submission)
    if run is None:
        site.blobs.delete(blob_key(submission_id))
    else:
        _log.info("A baseline is predicted", extra={"submission_id": submission_id, "job_id": claim.job_id})


def record_refusal(site: Site, claim: Claim, refusal: str) -> None:
    with _ending(site, claim) as (_, run):
        if run:
            run.refusal = refusal


def record_halt(site: Site, claim: Claim, refusal: str) -> None:
    """A refusal after some sequences. The job fails, so that an organizer can let it go on from them."""
    with site.db.write() as session:
        if job := leases.held_job(session, claim):
            leases.count_failure(session, job, refusal, max_attempts=1, wait_seconds=0)


@contextmanager
def _ending(site: Site, claim: Claim) -> Iterator[tuple[Session, BaselineRun | None]]:
    """The run is None if this attempt no longer holds its job."""
    slug = sa.select(Challenge.slug).join(Split).join(BaselineRun).where(BaselineRun.job_id == claim.job_id)
    with site.db.write() as session:
        lock_challenge(session, session.scalar(slug) or "")
        job = leases.held_job(session, claim)
        yield session, run_of(session, job.id) if job else None
        if job:
            leases.end(session, job, JobState.DONE)
