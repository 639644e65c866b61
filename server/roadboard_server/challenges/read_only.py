"""Keeps an archived challenge as it is.

People and their commands name the challenge that they act on. Workers, the clean-up and the erasure of an
account do not, and go on.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.database import changed
from roadboard_server.errors import Conflict

_ARCHIVED = "This challenge is archived, so nothing in it can change until its organizers publish it again."
_WRITES = "writes to an archived challenge"
_STILL_CHANGING = {
    *("audit_events", "audit_subjects", "organizers", "former_organizers", "organizer_invitations"),
    *("users", "tokens", "letters", "rate_events", "uploads", "reservations"),
}
"""Downloads are recorded, organizers change, people get back into their accounts, and uploads end."""


def require_not_archived(challenge: Challenge) -> None:
    """For an action that would be costly to refuse only at its end."""
    if challenge.is_archived:
        raise Conflict(_ARCHIVED)


def keep_if_archived(session: Session, challenge: Challenge) -> None:
    """From here on it notes the tables that the transaction writes to, by bulk statements too."""
    if not challenge.is_archived or _WRITES in session.info:
        return
    tables: set[str] = set()
    session.info[_WRITES] = challenge, tables

    @sa.event.listens_for(session.connection(), "after_execute", named=True)
    def note(clauseelement: object, result: sa.CursorResult[Any], **others: object) -> None:
        if isinstance(clauseelement, sa.Insert | sa.Update | sa.Delete) and (
            result.returns_rows or result.is_insert or result.rowcount
        ):
            tables.add(clauseelement.table.description)


def refuse_changes_to_archived(session: Session) -> None:
    """A rule of every transaction. One that takes the challenge out of the archive, or deletes it, passes."""
    challenge, tables = session.info.get(_WRITES, (None, None))
    if challenge is None or challenge not in session or not challenge.is_archived:
        return
    # A freeze that was set ahead takes its view in the next transaction, whatever that is for.
    setup = {each.key for each in sa.inspect(Split).attrs} - {"frozen_view"}
    if changed(session, Split, *setup) or tables - _STILL_CHANGING - {Split.__tablename__}:
        raise Conflict(_ARCHIVED)
