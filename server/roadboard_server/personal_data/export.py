"""All that the site has stored about a person."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.accounts.redaction import replacing_address
from roadboard_server.challenges.audit_models import AuditSubject
from roadboard_server.challenges.models import AuditEvent, Challenge, Split
from roadboard_server.database import PlainText
from roadboard_server.personal_data.references import user_references
from roadboard_server.submissions.models import Charge, FinalEntry, Submission
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now

Row = dict[str, Any]

_ACCOUNT = ("email", "created_at", "verified_at", "wants_mail", "is_organizer", "needs_admission")


def export(session: Session, user: User) -> dict[str, Any]:
    account = {name: getattr(user, name) for name in _ACCOUNT} | {"has_password": bool(user.password_hash)}
    sections = {}
    for column, reference in user_references():
        shown = sa.select(*(column.table.c[name] for name in reference.shown.split()))
        rows = session.execute(shown.where(column == user.id).order_by(*column.table.primary_key))
        sections[reference.section] = [_in_words(session, dict(row)) for row in rows.mappings().all()]
    sections |= {"final_contacts": _final_contacts(session, user), "audit_log": _events(session, user)}
    return {"exported_at": utc_now(), "account": account} | dict(sorted(sections.items()))


def _in_words(session: Session, row: Row) -> Row:
    """With names in place of the database's ids."""
    if charge_id := row.pop("charge_id", None):
        charge = session.get_one(Charge, charge_id)
        row |= {
            "split_id": charge.split_id,
            "charged_at": charge.charged_at,
            "refunded_at": charge.refunded_at,
        }
    names = {}
    if split_id := row.pop("split_id", None):
        split = session.get_one(Split, split_id)
        row["challenge_id"], names["split"] = split.challenge_id, split.name
    if team_id := row.pop("team_id", None):
        team = session.get_one(Team, team_id)
        row["challenge_id"], names["team"] = team.challenge_id, team.name
    if challenge_id := row.pop("challenge_id", None):
        names = {"challenge": session.get_one(Challenge, challenge_id).slug} | names
    return names | row


def _final_contacts(session: Session, user: User) -> list[Row]:
    lines = sa.select(FinalEntry.contacts, FinalEntry.split_id, Submission.team_id).join(Submission)
    return [
        _in_words(session, {"split_id": split_id, "team_id": team_id})
        for contacts, split_id, team_id in session.execute(lines).all()
        if user.email in contacts
    ]


def _events(session: Session, user: User) -> list[Row]:
    """What they did and, without the organizers' notes, what was done to them."""
    in_lower_case = sa.func.lower(AuditEvent.detail, type_=PlainText)
    may_be_theirs = (AuditEvent.actor == user.email) | in_lower_case.contains(user.email, autoescape=True)
    teams = sa.select(AuditSubject.team_name).where(AuditSubject.event_id == AuditEvent.id).limit(1)
    events = sa.select(AuditEvent, teams.scalar_subquery()).where(may_be_theirs).order_by(AuditEvent.id)
    without_them, rows = replacing_address(user.email, ""), []
    for event, team in session.execute(events).all():
        is_theirs = event.actor == user.email
        if is_theirs or without_them(event.detail) != event.detail:
            row = {"challenge_id": event.challenge_id, "at": event.at, "action": event.action, "team": team}
            rows.append(_in_words(session, row | {"by_you": is_theirs, "detail": event.detail * is_theirs}))
    return rows
