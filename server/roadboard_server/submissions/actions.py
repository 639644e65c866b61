"""What a team can do to its own submission."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import Actor
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.challenges.setting_words import spelled
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.site import Site
from roadboard_server.submissions import final_choices
from roadboard_server.submissions.evaluations import CURRENT, cancel_jobs
from roadboard_server.submissions.files import delete_file_after_commit
from roadboard_server.submissions.final_entries import may_still_choose
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import Evaluation, Outcome, Submission
from roadboard_server.submissions.private_periods import record_private_period
from roadboard_server.submissions.results import end_free_of_charge
from roadboard_server.times import utc_now


def lock_challenge_of(session: Session, submission_id: str) -> None:
    slug = sa.select(Challenge.slug).join(Split).join(Submission).where(Submission.id == submission_id)
    lock_challenge(session, session.scalar(slug) or "")


def cancel(site: Site, session: Session, user: Actor, submission: Submission) -> None:
    cancel_jobs(session, Submission.id == submission.id, Submission.outcome.is_(None))
    session.refresh(submission)  # Its last attempt may have failed just now.
    if submission.outcome is Outcome.CANCELLED:
        return
    if submission.outcome is not None:
        raise Conflict(f"It is too late to cancel: this submission has ended as {submission.outcome}.")
    if submission.is_checked:
        raise Conflict(
            "It is too late to cancel: the file is being scored on hidden ground truth, "
            "so it counts against your quota. You can make the submission private now, "
            "or withdraw it once it has scores."
        )
    end_free_of_charge(session, submission, Outcome.CANCELLED, None)
    delete_file_after_commit(site, session, submission)
    _changed(session, user, submission, "cancelled a submission")


def withdraw(session: Session, user: Actor, submission: Submission) -> None:
    """Takes a scored entry off the board. Its slot stays used."""
    if submission.outcome is not Outcome.SCORED:
        raise Conflict("Only a scored submission can be withdrawn. One that is waiting can be cancelled.")
    require_not_final(session, submission)
    if submission.withdrawn_at is None:
        submission.withdrawn_at = utc_now()
        _changed(session, user, submission, "withdrew a submission")


def edit(session: Session, user: User, submission: Submission, changes: Mapping[str, Any]) -> None:
    """`changes` are some of an EntryDetails' values."""
    changes = {key: value for key, value in changes.items() if getattr(submission, key) != value}
    evidence = {key for key in ("report_link", "code_link") if key in changes}
    if changes.get("method", "") is None:
        raise Invalid("The method name is empty.", field="method")
    if changes.keys() - {"description", "link", *(key for key in evidence if changes[key])}:
        require_not_final(session, submission)
    for key, value in changes.items():
        setattr(submission, key, value)
    if evidence and submission.is_verified:
        submission.is_verified = changes["verified"] = False
    if changes:
        words = [
            key if key == "description" else f"{key.replace('_', ' ')} → {spelled(key, value)}"
            for key, value in changes.items()
        ]
        _changed(session, user, submission, "edited a submission", "; ".join(words))


def choose_as_final(session: Session, user: User, submission: Submission, is_chosen: bool) -> None:
    if not may_still_choose(submission.split):
        raise Conflict("This split has closed, so its final submissions can no longer be chosen.")
    if is_chosen:
        if submission.outcome not in (None, Outcome.SCORED) or submission.disqualification:
            raise Conflict("A failed, cancelled or disqualified submission cannot be the final one.")
        if not submission.is_offered:
            raise Conflict(
                "The final ranking is public, so a private or withdrawn submission cannot be in it."
            )
        if session.scalar(CURRENT.where(Submission.id == submission.id, Evaluation.unfit_for.is_not(None))):
            raise Conflict(
                "This submission has no scores for the current ground truth, so it cannot be the final one."
            )
        final_choices.choose(session, submission)
    else:
        final_choices.take_back(session, submission)
    _changed(
        session, user, submission, "chose a final submission" if is_chosen else "took back a final choice"
    )


def require_not_final(session: Session, submission: Submission) -> None:
    if line := session.get(FinalEntry, submission.id):
        standing = "would enter the final ranking if reinstated" if line.is_out else "is in the final ranking"
        raise Conflict(f"This submission {standing}, so only its description and links can change.")


def _changed(session: Session, user: Actor, submission: Submission, action: str, detail: str = "") -> None:
    record_private_period(session, submission)
    audit.record(session, user, submission.split.challenge, action, detail, submission=submission)
