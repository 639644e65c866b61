"""Starting, joining and leaving teams. Each function needs its challenge locked."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import digest_of, new_secret, revoke_all
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import could_see_labels
from roadboard_server.challenges.participants import require_admitted
from roadboard_server.challenges.schedule import Phase, phase_of, rosters_lock_at
from roadboard_server.challenges.visibility import may_see
from roadboard_server.errors import Conflict, Forbidden, Invalid, NotFound
from roadboard_server.rate_limits import RateLimit
from roadboard_server.settings import Settings
from roadboard_server.teams.label_access import mark_team, still_to_agree
from roadboard_server.teams.models import FormerMember, Invitation, Membership, Team
from roadboard_server.teams.queries import members_of, memberships_of, require_team, team_of
from roadboard_server.text import folded_name, public_name
from roadboard_server.times import readable_time, utc_now

INVITATION_LIFE = timedelta(days=7)

_INVITATIONS = RateLimit("invitations", 50, timedelta(days=1))
_NEW_TEAMS = RateLimit("new teams", 10, timedelta(days=1))


@dataclass(frozen=True)
class Consent:
    accept_rules: bool = False
    rules_version: int | None = None
    """The version that was read, so that an edit in between is not accepted unseen."""


def create_team(
    settings: Settings, session: Session, user: User, challenge: Challenge, name: str, consent: Consent
) -> Team:
    name, now = public_name(name, "team name"), utc_now()
    require_admitted(settings, session, user, challenge)
    _require_teamless(session, user, challenge)
    lock_at, phases = rosters_lock_at(challenge), {phase_of(split, now) for split in challenge.splits}
    if lock_at and lock_at < now and not phases & {Phase.UPCOMING, Phase.OPEN}:
        raise Conflict(f"This challenge closed at {readable_time(lock_at)}.")
    folded = require_free_name(session, challenge, name, None)
    _NEW_TEAMS.spend(session, f"{user.id} in {challenge.id}")
    approved_at = None if challenge.settings.approve_teams else now
    team = Team(challenge=challenge, name=name, folded_name=folded, created_at=now, approved_at=approved_at)
    session.add(team)
    session.flush()
    _enrol(settings, session, user, team, consent, "started a team")
    return team


def require_free_name(session: Session, challenge: Challenge, name: str, own: Team | None) -> str:
    """Its folded form."""
    folded = folded_name(name)
    holder = session.scalar(
        sa.select(Team).where(Team.challenge_id == challenge.id, Team.folded_name == folded)
    )
    if holder not in (None, own):
        raise Conflict(f'This challenge already has a team called "{name}".', field="name")
    return folded


def invite(session: Session, user: User, challenge: Challenge) -> tuple[str, datetime]:
    """A secret with which one person can join the user's team, and when it expires."""
    team = require_team(session, user, challenge)
    _require_room(session, team)
    _INVITATIONS.spend(session, str(team.id))
    secret, expires_at = new_secret(), utc_now() + INVITATION_LIFE
    session.add(Invitation(digest=digest_of(secret), team_id=team.id, expires_at=expires_at))
    return secret, expires_at


def count_invitations(session: Session, team: Team) -> int:
    is_open = (Invitation.team_id == team.id, Invitation.expires_at > utc_now())
    return session.scalars(sa.select(sa.func.count()).where(*is_open)).one()


def revoke_invitations(session: Session, team: Team) -> None:
    session.execute(sa.delete(Invitation).where(Invitation.team_id == team.id))


def get_invitation(session: Session, secret_or_link: str, challenge: Challenge | None = None) -> Invitation:
    invitation = session.get(Invitation, digest_of(secret_or_link.strip().rpartition("/")[2]))
    if invitation and invitation.expires_at > utc_now():
        own = invitation.team.challenge
        if challenge in (None, own) and may_see(session, own):
            return invitation
    raise NotFound(
        "This invitation is unknown, used or expired. Ask the team for a new one.", field="invitation"
    )


def usable_invitation(
    settings: Settings, session: Session, user: User, challenge: Challenge, secret: str
) -> Invitation:
    _require_teamless(session, user, challenge)
    invitation = get_invitation(session, secret, challenge)
    require_admitted(settings, session, user, challenge)
    _require_room(session, invitation.team)
    if could_see_labels(session, user, challenge) and still_to_agree(session, invitation.team, user):
        raise Conflict(
            "You are or were an organizer and could see the hidden ground truth, "
            "so a team with you is not ranked. You can join once each of its members has agreed to that on "
            "the team's page."
        )
    return invitation


def use_invitation(
    settings: Settings, session: Session, user: User, invitation: Invitation, consent: Consent
) -> Team:
    team = invitation.team
    session.delete(invitation)
    _enrol(settings, session, user, team, consent, "joined a team")
    return team


def accept_rules(session: Session, user: User, challenge: Challenge, consent: Consent) -> None:
    team = require_team(session, user, challenge)
    _accept(session, session.get_one(Membership, (user.id, challenge.id)), team, consent)


def allow_organizers(session: Session, user: User, challenge: Challenge, is_allowed: bool) -> None:
    team = require_team(session, user, challenge)
    membership = session.get_one(Membership, (user.id, challenge.id))
    if membership.allows_organizers != is_allowed:
        membership.allows_organizers = is_allowed
        action = "allowed organizers in a team" if is_allowed else "stopped allowing organizers in a team"
        audit.record(session, user, challenge, action, team=team)


def drop_member(session: Session, user: User, team: Team, notice: str | None) -> None:
    session.delete(session.get_one(Membership, (user.id, team.challenge_id)))
    session.merge(
        FormerMember(team_id=team.id, user_id=user.id, left_at=utc_now(), notice=notice, is_bound=False)
    )
    revoke_invitations(session, team)  # One of them may be the leaver's way back in.


def locked_since(team: Team) -> datetime | None:
    """A team that was started after closing, for a split that stays open, is free to change."""
    lock_at = rosters_lock_at(team.challenge)
    return lock_at if lock_at and team.created_at <= lock_at < utc_now() else None


def require_unlocked(team: Team) -> None:
    if team.disqualified_for:
        raise Forbidden("This team is disqualified, so its members cannot change.")
    if since := locked_since(team):
        raise Conflict(f"Teams have been locked since the challenge closed at {readable_time(since)}.")


def _require_room(session: Session, team: Team) -> None:
    require_unlocked(team)
    limit = team.challenge.settings.team_size
    if limit and len(members_of(session, team.id)) >= limit:
        raise Conflict(f"The team is full: this challenge allows teams of up to {limit}.")


def _require_teamless(session: Session, user: User, challenge: Challenge) -> None:
    if team := team_of(session, user, challenge):
        raise Conflict(f'You are already in the team "{team.name}" of this challenge.')
    if any(stay.team.disqualified_for for stay in _binding_stays(session, user, challenge)):
        raise Forbidden(
            "An earlier account with your address was in a team that is disqualified, "
            "so you cannot take part in this challenge unless its organizers reinstate that team."
        )


def _binding_stays(session: Session, user: User, challenge: Challenge) -> Sequence[FormerMember]:
    is_theirs = (FormerMember.user_id == user.id, Team.challenge_id == challenge.id)
    return session.scalars(sa.select(FormerMember).join(Team).where(*is_theirs, FormerMember.is_bound)).all()


def _enrol(
    settings: Settings, session: Session, user: User, team: Team, consent: Consent, action: str
) -> None:
    audit.record(session, user, team.challenge, action, team=team)
    order = max((each.join_order for each in memberships_of(session, team.id)), default=0) + 1
    membership = Membership(
        user_id=user.id, challenge_id=team.challenge_id, team_id=team.id, join_order=order
    )
    _accept(session, membership, team, consent)
    session.add(membership)
    for stay in _binding_stays(session, user, team.challenge):
        stay.is_bound = False
        if not locked_since(stay.team):  # As if they had left it, or they would have two final submissions.
            stay.team.keeps_final = False
    # An organizer of another challenge may hold one, and must not follow the account here.
    revoke_all(session, user, TokenKind.PASSWORD_LINK)
    if could_see_labels(session, user, team.challenge):
        mark_team(settings, session, team)


def _accept(session: Session, membership: Membership, team: Team, consent: Consent) -> None:
    challenge = team.challenge
    if not consent.accept_rules:
        raise Invalid("Every member must accept the challenge's rules.", field="accept_rules")
    if consent.rules_version not in (None, challenge.rules_version):
        raise Conflict("The rules have changed since you read them. Reload the page, and read them again.")
    membership.rules_version, membership.rules_accepted_at = challenge.rules_version, utc_now()
    user = session.get_one(User, membership.user_id)
    audit.record(
        session, user, challenge, "accepted the rules", f"version {challenge.rules_version}", team=team
    )
