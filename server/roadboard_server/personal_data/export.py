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
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.quota_models import Charge
from roadboard_server.teams.models import FormerMember, Membership, Team
from roadboard_server.teams.queries import teams_of
from roadboard_server.times import utc_now

Row = dict[str, Any]

_ACCOUNT = ("email", "created_at", "verified_at", "wants_mail", "is_organizer", "needs_admission")
_TEAM_EDITS = {
    *("method", "visibility", "description", "link", "report_link", "code_link", "withdrawn_at"),
    *("uses_video", "uses_outlier_exposure", "uses_extra_data"),
}


def export(session: Session, user: User) -> dict[str, Any]:
    account = {name: getattr(user, name) for name in _ACCOUNT} | {"has_password": bool(user.password_hash)}
    sections, own_teams = {}, {None, *(team.id for team in teams_of(session, user))}
    for column, reference in user_references():
        shown = sa.select(*(column.table.c[name] for name in reference.shown.split()))
        rows = session.execute(shown.where(column == user.id).order_by(*column.table.primary_key))
        sections[reference.section] = [
            _in_words(session, _still_theirs(dict(row), own_teams)) for row in rows.mappings().all()
        ]
    sections |= {"final_contacts": _final_contacts(session, user), "audit_log": _events(session, user)}
    return {"exported_at": utc_now(), "account": account} | dict(sorted(sections.items()))


def _still_theirs(row: Row, own_teams: set[int | None]) -> Row:
    """A team that they have left may have edited the submission since."""
    if row.get("team_id") in own_teams:
        return row
    return {name: value for name, value in row.items() if name not in _TEAM_EDITS}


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
    """What they did and, without the organizers' notes, what was done to them or their teams."""
    in_lower_case = sa.func.lower(AuditEvent.detail, type_=PlainText)
    may_be_theirs = (AuditEvent.actor == user.email) | in_lower_case.contains(user.email, autoescape=True)
    subject = sa.select(AuditSubject).where(AuditSubject.event_id == AuditEvent.id).order_by(AuditSubject.id)
    team = (
        subject.with_only_columns(each).limit(1) for each in (AuditSubject.team_id, AuditSubject.team_name)
    )
    events = sa.select(AuditEvent, *(each.scalar_subquery() for each in team)).where(may_be_theirs)
    stays = (sa.select(kind.team_id).filter_by(user_id=user.id) for kind in (Membership, FormerMember))
    own_teams, without_them = set(session.scalars(sa.union(*stays))), replacing_address(user.email, "")
    rows = []
    for event, team_id, name in session.execute(events.order_by(AuditEvent.id)).all():
        is_theirs = event.actor == user.email
        # A note on another team, or on a draft, may name them too.
        is_about_them = event.detail.partition(", formerly ")[0] == user.email or (
            team_id in own_teams and without_them(event.detail) != event.detail
        )
        if is_theirs or is_about_them:
            row = {"challenge_id": event.challenge_id, "at": event.at, "action": event.action, "team": name}
            rows.append(_in_words(session, row | {"by_you": is_theirs, "detail": event.detail * is_theirs}))
    return rows
