"""A file that a team sends again, as after a lost answer. Where there is a quota, it makes no new entry."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.errors import ServiceError
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.models import IS_LIVE, Evaluation, Interruption, Outcome, Submission
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.teams.models import Team


def repeated_entry(
    session: Session, team: Team, split: Split, sha256: str | None, resize: bool
) -> Submission | None:
    is_alike = Submission.sha256 == sha256
    if resize:  # One that lacks the declaration may be about to fail for that. A valid one scores the same.
        is_alike &= Submission.resize | Submission.is_checked | (Submission.outcome == Outcome.SCORED)
    return _latest(session, team, split, is_alike) if sha256 else None


def entry_of_size(session: Session, team: Team, split: Split, size: int) -> Submission | None:
    """One that a file may repeat, of which nothing else is known yet."""
    return _latest(session, team, split, Submission.size == size) if size else None


@contextmanager
def pointing_to(entry: Submission | None) -> Iterator[None]:
    """Adds to a refusal that the file may be in already."""
    try:
        yield
    except ServiceError as refusal:
        if entry:
            refusal.args = (
                f"{refusal} If this file is that of your submission {entry.id}, it is there already.",
            )
        raise


def entry_id(session: Session, submission_or_upload_id: str, viewer: User | None) -> str:
    """An upload's id is that of its submission or, if it made none, stands for the one that it repeated."""
    upload = session.get(Upload, submission_or_upload_id) if viewer else None
    is_theirs = upload and viewer and upload.user_id == viewer.id
    return (upload.repeat_of if upload and is_theirs else None) or submission_or_upload_id


def _latest(
    session: Session, team: Team, split: Split, is_alike: sa.ColumnElement[bool]
) -> Submission | None:
    """One that is withdrawn, or lost its scores in a rescoring, never comes back. So its file is new."""
    if split.settings.effective_quota is None:
        return None
    uses_slot = IS_LIVE | (Submission.interruption == Interruption.TIMED_OUT)
    theirs = (Submission.team_id == team.id, Submission.split_id == split.id, uses_slot, is_alike)
    standing = CURRENT.where(*theirs, Submission.withdrawn_at.is_(None), Evaluation.unfit_for.is_(None))
    latest = session.scalar(standing.order_by(Submission.arrival.desc()).limit(1))
    return latest.submission if latest else None
