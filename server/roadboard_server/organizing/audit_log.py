"""The audit log as people read it. Teams and methods go by their present names."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.audit_models import AuditSubject
from roadboard_server.challenges.earlier_wording import reworded
from roadboard_server.challenges.models import AuditEvent, Challenge
from roadboard_server.organizing.subjects import Subject, method_link, split_link, team_link
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team


@dataclass(frozen=True)
class Event:
    id: int
    at: datetime
    actor: str
    action: str
    detail: str
    """As stored: it has submissions by id, and teams by their names at the time."""
    subjects: list[Subject]
    note: str
    """What the detail says besides the subjects."""
    text: str
    """The subjects and the note in one line."""


def events_of(
    session: Session, challenge: Challenge | None, before: int | None = None, count: int | None = None
) -> list[Event]:
    """Newest first. Without a challenge, the events that belong to none."""
    own = sa.select(AuditEvent).where(AuditEvent.challenge_id == (challenge and challenge.id))
    if before is not None:
        own = own.where(AuditEvent.id < before)
    rows = session.scalars(own.order_by(AuditEvent.id.desc()).limit(count)).all()
    subjects = _subjects(session, challenge, rows[-1].id, rows[0].id) if challenge and rows else {}
    return [_event(row, subjects.get(row.id, [])) for row in rows]


def _event(row: AuditEvent, mentioned: list[tuple[str, Subject]]) -> Event:
    note, subjects = row.detail, [subject for _, subject in mentioned]
    for mention, _ in mentioned:
        note = note.replace(mention, "", 1)
    note = reworded(row.action, note).strip()
    text = ": ".join(filter(None, ("; ".join(each.words for each in subjects), note)))
    return Event(row.id, row.at, row.actor, row.action, row.detail, subjects, note, text)


def _subjects(
    session: Session, challenge: Challenge, first: int, last: int
) -> dict[int, list[tuple[str, Subject]]]:
    named = (
        sa.select(AuditSubject, Team.name, Submission.method)
        .join(AuditEvent, AuditEvent.id == AuditSubject.event_id)
        .outerjoin(Team, Team.id == AuditSubject.team_id)
        .outerjoin(Submission, Submission.id == AuditSubject.submission_id)
        .where(AuditEvent.challenge_id == challenge.id, AuditEvent.id.between(first, last))
    )
    by_event = defaultdict(list)
    for row, team, method in session.execute(named.order_by(AuditSubject.id)):
        subject = Subject(
            method_link(method or row.method, row.submission_id) if row.method else None,
            team_link(challenge, team or row.team_name, row.team_id) if row.team_name else None,
            split_link(challenge, row.split_name, exists=bool(row.split_id)) if row.split_name else None,
        )
        by_event[row.event_id].append((row.mention, subject))
    return by_event
