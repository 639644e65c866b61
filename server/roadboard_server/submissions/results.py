"""How an evaluation ends: scored, invalid, or failed on our side.

Each ending locks the job, as a cancelling does, so exactly one of them wins.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.errors import InvalidSubmission
from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.result import STATISTICS_VERSION
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.database import keep_site_version
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.site import Site
from roadboard_server.submissions import final_choices, galleries, notifications, rescoring
from roadboard_server.submissions.eligibility import eligibility_problems, method_name
from roadboard_server.submissions.evaluations import evaluation_of, queue_rescorings
from roadboard_server.submissions.files import delete_file_after_commit
from roadboard_server.submissions.interval_updates import store_intervals
from roadboard_server.submissions.job_specs import JOB_SPECS
from roadboard_server.submissions.models import Evaluation, Interruption, Outcome, Submission
from roadboard_server.submissions.private_scores import queue_private_scoring
from roadboard_server.submissions.quota import refund
from roadboard_server.times import utc_now

LONGEST_OUTAGE = timedelta(days=1)
OUR_FAULT = (
    "Scoring failed on our side. It does not count against your quota. Try again later, "
    "or tell the organizers."
)
TOO_SLOW = (
    "The file is valid, but scoring it ran past the time limit. It still counts against your quota, "
    "since hidden ground truth had been read. Tell the organizers, who can try it again."
)
STOPPED = "The organizers stopped its scoring."
CHECKED_PROGRESS = 0.5
"""Where a job on hidden labels stands once the file is checked."""

_STORED_AS_GIVEN = (
    "metrics",
    "classes",
    "sequences",
    "counts",
    "details",
    "ignored_frames",
    "resize",
    "warnings",
)

_log = logging.getLogger(__name__)


def record_check(site: Site, claim: Claim, info: SubmissionInfo, warnings: list[str]) -> bool:
    """Decides all that is free for a valid file, before a hidden label is read. Returns whether to score it.

    How long scoring takes depends on the labels, so from here on only a fault of ours frees the slot.
    """
    with _held(site, claim) as (session, evaluation):
        if evaluation is None:
            return False
        submission = evaluation.submission
        if problems := _ineligibility(session, submission, info):
            _refuse(site, session, submission, problems)
            _end(site, session, evaluation)
            return False
        submission.method, submission.is_checked = method_name(submission.method, info.method), True
        evaluation.warnings = warnings
        return True


def record_result(site: Site, claim: Claim, result: dict[str, Any], statistics: Path) -> None:
    """`result` is `Result.to_json()`. An entry that is not eligible fails instead, and keeps no scores."""
    info = SubmissionInfo.from_json(result["info"])
    statistics_key = f"statistics/{claim.job_id}-{claim.attempt}.npz"
    site.blobs.put_copy(statistics, statistics_key)
    with np.load(statistics) as arrays:
        # The scorer wrote both in the order of its own metrics.
        rows = zip(result["intervals"], arrays["deviations"], strict=True) if "deviations" in arrays else ()
        deviations = {name: row for name, row in rows if np.isfinite(row).all()}
    with _ending(site, claim) as (session, evaluation):
        if evaluation:
            submission, is_first = evaluation.submission, evaluation.submission.outcome is None
            if is_first and (problems := _ineligibility(session, submission, info)):
                _refuse(site, session, submission, problems)
            else:
                _store_scores(evaluation, result, statistics_key)
                store_intervals(evaluation, result["intervals"], result["interval_note"], deviations)
                if evaluation.public_id is None:
                    galleries.queue_drawing(session, evaluation)
                    queue_private_scoring(session, evaluation)
                if is_first:
                    _list(site, session, evaluation, info)
                _log.info("Scored", extra={"submission_id": submission.id, "job_id": claim.job_id})
                return
    site.blobs.delete(statistics_key)


def record_invalid(site: Site, claim: Claim, problems: list[str], info: SubmissionInfo | None) -> None:
    with _ending(site, claim) as (session, evaluation):
        if evaluation is None:
            return
        submission = evaluation.submission
        if submission.outcome is Outcome.SCORED:
            unfit = "\n- ".join(["The file no longer fits this split's frames:", *problems])
            evaluation.unfit_for = unfit if submission.blob_key else "Its file is no longer kept."
            return
        # A file that yields no header at all has worse problems than a missing method name.
        if info and info != SubmissionInfo():
            problems = [*problems, *eligibility_problems(session, submission, info)]
        _refuse(site, session, submission, problems)


def record_failure(site: Site, session: Session, job: Job, reason: str, wait_seconds: float) -> None:
    """One attempt went wrong on our side. After the last one the file stays, to find out why."""
    submission = _logged(session, job, "An attempt failed", reason)
    leases.count_failure(session, job, reason, site.settings.max_attempts, wait_seconds)
    if job.state is JobState.FAILED and submission and submission.outcome is None:
        _fail(site, session, submission)


def record_time_out(site: Site, session: Session, job: Job, reason: str) -> None:
    """Another attempt would hold up the queue for as long again, so only an organizer starts one."""
    submission = _logged(session, job, "An attempt failed", reason)
    leases.count_failure(session, job, reason, max_attempts=1, wait_seconds=0)
    if submission is None or submission.outcome is not None:
        return None
    if not submission.is_checked:
        return _fail(site, session, submission)
    # A file that is made to run out of time on some labels and not on others must not be a free question.
    submission.outcome, submission.error = Outcome.FAILED, TOO_SLOW
    submission.interruption = Interruption.TIMED_OUT
    return notifications.notify_of_entry(site.settings, session, submission, "has failed", TOO_SLOW)


def _fail(site: Site, session: Session, submission: Submission) -> None:
    end_free_of_charge(session, submission, Outcome.FAILED, OUR_FAULT)
    submission.interruption = Interruption.SERVER_ERROR
    notifications.notify_of_failure(site.settings, session, submission)


def record_outage(site: Site, session: Session, job: Job, reason: str, wait_seconds: float) -> None:
    """Uses no attempt, since after the deadline a team could not send its file again. But not for ever."""
    if job.created_at < utc_now() - LONGEST_OUTAGE:
        return record_failure(site, session, job, reason, wait_seconds)
    _logged(session, job, "The job waits for an outage to end", reason.rstrip().rpartition("\n")[2])
    return leases.postpone(session, job, reason, wait_seconds)


def _logged(session: Session, job: Job, news: str, reason: str) -> Submission | None:
    """A reference model's job has no submission yet."""
    evaluation = JOB_SPECS[job.kind].evaluation_of(session, job.id)
    submission = evaluation.submission if evaluation else None
    facts = {"job_id": job.id, "attempt": job.attempt, "worker": job.worker}
    facts |= {"submission_id": submission.id} if submission else {}
    _log.warning("%s: %s", news, reason, extra=facts)
    return submission


def end_free_of_charge(session: Session, submission: Submission, outcome: Outcome, error: str | None) -> None:
    submission.outcome, submission.error = outcome, error
    refund(session, submission)


@contextmanager
def _ending(site: Site, claim: Claim) -> Iterator[tuple[Session, Evaluation | None]]:
    with _held(site, claim) as (session, evaluation):
        yield session, evaluation
        if evaluation:
            _end(site, session, evaluation)


@contextmanager
def _held(site: Site, claim: Claim) -> Iterator[tuple[Session, Evaluation | None]]:
    """The evaluation is None if this attempt may write nothing."""
    slug = sa.select(Challenge.slug).join(Split).join(Submission).join(Evaluation)
    with site.db.write() as session:
        lock_challenge(session, session.scalar(slug.where(Evaluation.job_id == claim.job_id)) or "")
        job = leases.held_job(session, claim)
        yield session, evaluation_of(session, job.id) if job else None


def _end(site: Site, session: Session, evaluation: Evaluation) -> None:
    leases.end(session, evaluation.job, JobState.DONE)
    split = evaluation.submission.split
    if evaluation.public_id is None:
        rescoring.switch_if_ready(site.settings, session, split)
    elif not split.finalized_at:  # A page that is suddenly slower would tell when the job ended.
        keep_site_version(session)


def _ineligibility(session: Session, submission: Submission, info: SubmissionInfo) -> list[str]:
    """Once it is checked, its team cannot get the slot back by having the file's account leave."""
    return [] if submission.is_checked else eligibility_problems(session, submission, info)


def _store_scores(evaluation: Evaluation, result: dict[str, Any], statistics_key: str) -> None:
    evaluation.sequence_count = len(result["sequences"])
    for name in _STORED_AS_GIVEN:
        setattr(evaluation, name, result[name])
    if (
        evaluation.is_current or evaluation.public_id
    ):  # After an upgrade, an entry need not wait for its split's rescoring.
        evaluation.metric_revision = result["metric_revision"]
    evaluation.statistics_key, evaluation.statistics_version = statistics_key, STATISTICS_VERSION
    evaluation.scorer_version = version("roadboard")


def _list(site: Site, session: Session, evaluation: Evaluation, info: SubmissionInfo) -> None:
    submission = evaluation.submission
    submission.method = method_name(submission.method, info.method)
    submission.info, submission.outcome = asdict(info), Outcome.SCORED
    final_choices.replace_earlier_choices(session, submission)
    notifications.notify_of_scores(site.settings, session, evaluation)
    split = submission.split
    scored_for = (evaluation.truth_id, evaluation.metric_revision)
    if split.next_truth_id and (split.next_truth_id, split.next_metric_revision) != scored_for:
        queue_rescorings(session, split, [submission])


def _refuse(site: Site, session: Session, submission: Submission, problems: list[str]) -> None:
    end_free_of_charge(session, submission, Outcome.FAILED, str(InvalidSubmission(problems)))
    delete_file_after_commit(site, session, submission)
    notifications.notify_of_failure(site.settings, session, submission)
    _log.info("Not valid", extra={"submission_id": submission.id})
