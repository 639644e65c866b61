"""When entries were private or withdrawn. Hiding or showing one after closing is no way to choose it."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import closing_of
from roadboard_server.submissions.models import FinalChoice, Submission, Withholding
from roadboard_server.times import utc_now


def record_withholding(session: Session, submission: Submission, *, is_new: bool = False) -> None:
    """Call it after any change to whether the submission is offered."""
    unended = (Withholding.submission_id == submission.id, Withholding.until.is_(None))
    withholding = session.scalar(sa.select(Withholding).where(*unended))
    if withholding and submission.is_offered:
        withholding.until = utc_now()
    elif not (withholding or submission.is_offered):
        session.add(Withholding(submission_id=submission.id, since=None if is_new else utc_now()))


def was_offered_at_closing(split: Split) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(
        Withholding.submission_id == Submission.id, holds_at_closing(Withholding, split)
    )


def holds_at_closing(span: type[Withholding | FinalChoice], split: Split) -> sa.ColumnElement[bool]:
    """Or now, if the split has no closing."""
    if (closing := closing_of(split)) is None:
        return span.until.is_(None)
    return sa.and_(
        span.since.is_(None) | (span.since <= closing), span.until.is_(None) | (span.until > closing)
    )
