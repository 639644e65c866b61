"""The record of who did what. Each event is written in the transaction of its action."""

import enum
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import AuditEvent, Challenge


class SystemActor(enum.StrEnum):
    HOST = "the host's command line"
    SITE = "the site"


Actor = User | SystemActor


def record(
    session: Session, actor: Actor, challenge: Challenge | None, action: str, detail: str = ""
) -> None:
    name = actor.email if isinstance(actor, User) else str(actor)
    session.add(AuditEvent(challenge_id=challenge and challenge.id, actor=name, action=action, detail=detail))


def events_of(
    session: Session, challenge: Challenge | None, before: int | None = None, count: int | None = None
) -> Sequence[AuditEvent]:
    """Newest first. Without a challenge, the events that belong to none."""
    events = sa.select(AuditEvent).where(AuditEvent.challenge_id == (challenge and challenge.id))
    if before is not None:
        events = events.where(AuditEvent.id < before)
    return session.scalars(events.order_by(AuditEvent.id.desc()).limit(count)).all()
