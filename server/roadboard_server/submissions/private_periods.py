"""When entries were private or withdrawn. Hiding or showing one after closing is no way to choose it."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import closing_of
from roadboard_server.submissions.final_models import FinalChoice, PrivatePeriod
from roadboard_server.submissions.models import Submission
from roadboard_server.times import utc_now


def record_private_period(session: Session, submission: Submission, *, is_new: bool = False) -> None:
    """Call it after any change to whether the submission is offered."""
    unended = (PrivatePeriod.submission_id == submission.id, PrivatePeriod.until.is_(None))
    period = session.scalar(sa.select(PrivatePeriod).where(*unended))
    if period and submission.is_offered:
        period.until = utc_now()
    elif not (period or submission.is_offered):
        session.add(PrivatePeriod(submission_id=submission.id, since=None if is_new else utc_now()))


def was_offered_at_closing(split: Split) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(
        PrivatePeriod.submission_id == Submission.id, holds_at_closing(PrivatePeriod, split)
    )


def holds_at_closing(span: type[PrivatePeriod | FinalChoice], split: Split) -> sa.ColumnElement[bool]:
    """Or now, if the split has no closing."""
    if (closing := closing_of(split)) is None:
        return span.until.is_(None)
    return sa.and_(
        span.since.is_(None) | (span.since <= closing), span.until.is_(None) | (span.until > closing)
    )
