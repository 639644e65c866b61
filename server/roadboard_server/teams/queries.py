"""Who is in which team, and whether a team may take part."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.challenge_mail import notify_about
from roadboard_server.challenges.models import Challenge
from roadboard_server.errors import Forbidden
from roadboard_server.settings import Settings
from roadboard_server.teams.models import FormerMember, Membership, Team


@dataclass(frozen=True)
class Member:
    email: str
    rules_version: int
    rules_accepted_at: datetime
    must_accept_rules: bool
    allows_organizers: bool


@dataclass(frozen=True)
class Removal:
    notice: str
    at: datetime


def member_facts(membership: Membership, challenge: Challenge) -> Member:
    is_behind = membership.rules_version < challenge.required_rules_version
    return Member(
        membership.user.email,
        membership.rules_version,
        membership.rules_accepted_at,
        is_behind,
        membership.allows_organizers,
    )


def team_of(session: Session, user: User | None, challenge: Challenge) -> Team | None:
    if user is None:
        return None
    is_theirs = (Membership.user_id == user.id, Membership.challenge_id == challenge.id)
    return session.scalar(sa.select(Team).join(Membership).where(*is_theirs))


def teams_of(session: Session, user: User) -> Sequence[Team]:
    return session.scalars(sa.select(Team).join(Membership).where(Membership.user_id == user.id)).all()


def require_team(session: Session, user: User, challenge: Challenge) -> Team:
    if team := team_of(session, user, challenge):
        return team
    why = f"{removal.notice} " if (removal := removal_notice(session, user, challenge)) else ""
    raise Forbidden(f"{why}You are in no team of this challenge. Create or join one first.")


def removal_notice(session: Session, user: User, challenge: Challenge) -> Removal | None:
    """If others ended the user's latest stay in one of the challenge's teams."""
    is_theirs = (FormerMember.user_id == user.id, Team.challenge_id == challenge.id)
    stays = sa.select(FormerMember).join(Team).where(*is_theirs)
    last = session.scalar(stays.order_by(FormerMember.left_at.desc()).limit(1))
    return Removal(last.notice, last.left_at) if last and last.notice else None


def removals_from(session: Session, team: Team) -> list[Removal]:
    """The latest first."""
    removed = sa.select(FormerMember).where(FormerMember.team_id == team.id)
    stays = session.scalars(removed.order_by(FormerMember.left_at.desc()))
    return [Removal(stay.notice, stay.left_at) for stay in stays if stay.notice]


def memberships_of(session: Session, team_id: int) -> list[Membership]:
    memberships = session.scalars(sa.select(Membership).where(Membership.team_id == team_id))
    return sorted(memberships, key=lambda membership: membership.user.email)


def members_of(session: Session, team_id: int) -> list[User]:
    return [membership.user for membership in memberships_of(session, team_id)]


def require_good_standing(team: Team) -> None:
    if team.disqualified_for:
        raise Forbidden(f"Your team is disqualified: {team.disqualified_for}")
    if team.awaits_approval:
        raise Forbidden("Your team is waiting for the organizers' approval.")


def require_accepted_rules(session: Session, team: Team) -> None:
    members = [member_facts(membership, team.challenge) for membership in memberships_of(session, team.id)]
    if behind := [member.email for member in members if member.must_accept_rules]:
        raise Forbidden(
            f"The rules have changed. Still to accept them, on the team's page: {', '.join(behind)}."
        )


def notify_team(settings: Settings, session: Session, team: Team, subject: str, body: str, path: str) -> None:
    if settings.smtp_url:
        notify_about(settings, session, team.challenge, members_of(session, team.id), subject, body, path)
