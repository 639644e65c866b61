"""The changes to a team that touch its submissions or its quota."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.schedule import rosters_lock_at
from roadboard_server.errors import Conflict, Forbidden, RateLimited
from roadboard_server.settings import Settings
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import IS_LIVE, Submission
from roadboard_server.submissions.quota import exceeds_total, joinable_at, share_charges
from roadboard_server.teams.models import Invitation, Team
from roadboard_server.teams.queries import members_of
from roadboard_server.teams.rosters import (
    Consent,
    drop_member,
    require_free_name,
    require_unlocked,
    usable_invitation,
    use_invitation,
)
from roadboard_server.text import public_name
from roadboard_server.times import readable_time, utc_now


def require_may_join(
    settings: Settings, session: Session, user: User, challenge: Challenge, secret: str
) -> Invitation:
    """Or people could each use a quota in a team of their own, and then pool their scores."""
    invitation, now = usable_invitation(settings, session, user, challenge, secret), utc_now()
    if over := [
        each.name for each in challenge.splits if exceeds_total(session, user, invitation.team, each, now)
    ]:
        raise Forbidden(
            "You and this team together have made more submissions than one team may make in total on "
            f"{', '.join(over)}. The total does not renew, so you cannot join this team, unless a waiting "
            "submission turns out not to count."
        )
    waits = {
        split.name: at
        for split in challenge.splits
        if (at := joinable_at(session, user, invitation.team, split, now))
    }
    if waits:
        free_at, locks_at = max(waits.values()), rosters_lock_at(challenge)
        if locks_at and now < locks_at < free_at:
            advice = f" But teams lock before that, at {readable_time(locks_at)}."
        else:
            advice = " You will need a new invitation by then." * (invitation.expires_at <= free_at)
        raise RateLimited(
            "You and this team together have made more submissions than one team's quota on "
            f"{', '.join(waits)}. "
            f"You can join from {readable_time(free_at)}, or sooner if a waiting submission turns out not "
            "to count." + advice,
            free_at - now,
        )
    return invitation


def join(
    settings: Settings, session: Session, user: User, challenge: Challenge, secret: str, consent: Consent
) -> Team:
    invitation = require_may_join(settings, session, user, challenge, secret)
    return use_invitation(settings, session, user, invitation, consent)


def leave(session: Session, user: User, team: Team) -> None:
    require_unlocked(team)
    part(session, user, team)
    audit.record(session, user, team.challenge, "left a team", team=team)


def part(session: Session, user: User, team: Team, notice: str | None = None) -> None:
    """Its entries stay with the team. Its charges count for both from then on."""
    share_charges(session, team)
    drop_member(session, user, team, notice)
    if not (has_entries(session, team) or members_of(session, team.id) or team.disqualified_for):
        team.folded_name = None


def has_entries(session: Session, team: Team) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(Submission.team_id == team.id, IS_LIVE))))


def rename(session: Session, user: User, team: Team, name: str) -> None:
    require_unlocked(team)
    if session.scalar(sa.select(FinalEntry).join(Submission).where(Submission.team_id == team.id).limit(1)):
        raise Conflict("Your team has been a finalist, so its name cannot change.")
    name = public_name(name, "team name")
    audit.record(session, user, team.challenge, "renamed a team", f"{team.name} → {name}", team=team)
    team.folded_name, team.name = require_free_name(session, team.challenge, name, team), name
