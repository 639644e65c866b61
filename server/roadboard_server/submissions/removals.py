"""Removing someone else from a team. They and the team are always told who did it."""

from sqlalchemy.orm import Session

from roadboard_server.accounts.models import OutboxEmail, User
from roadboard_server.accounts.users import normal_address
from roadboard_server.challenges import audit
from roadboard_server.errors import Forbidden, Invalid, NotFound
from roadboard_server.settings import Settings
from roadboard_server.submissions.team_changes import part
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import memberships_of, notify_team
from roadboard_server.teams.rosters import locked_since, require_unlocked


def may_remove(team: Team, own: Membership, other: Membership) -> bool:
    """A newcomer cannot turn out those who invited them, unless these block the team."""
    is_blocking = other.rules_version < team.challenge.required_rules_version <= own.rules_version
    is_locked = team.disqualified_for or locked_since(team)
    return not is_locked and (own.join_order < other.join_order or is_blocking)


def member_with_address(session: Session, team: Team, email: str) -> Membership:
    for membership in memberships_of(session, team.id):
        if membership.user.email == normal_address(email):
            return membership
    raise NotFound("This is no member of the team.")


def remove_teammate(settings: Settings, session: Session, user: User, team: Team, email: str) -> None:
    require_unlocked(team)
    own, other = (member_with_address(session, team, address) for address in (user.email, email))
    if own is other:
        raise Invalid("This is your own address. Leave the team instead.")
    if not may_remove(team, own, other):
        raise Forbidden(
            "You can remove only members who joined after you, and those who have not accepted changed rules "
            "that you have. The organizers can remove anyone."
        )
    remove(settings, session, user, user.email, other.user, team)


def remove(
    settings: Settings, session: Session, actor: audit.Actor, actor_name: str, user: User, team: Team
) -> None:
    notice, path = f'{actor_name} removed {user.email} from "{team.name}".', f"/teams/{team.challenge.slug}"
    part(session, user, team, notice)
    audit.record(session, actor, team.challenge, "removed a member", user.email, team=team)
    notify_team(settings, session, team, "A member was removed", notice, path)
    if settings.smtp_url:  # Even if they have turned news off.
        subject = f"[{team.challenge.title}] You were removed from your team"
        body = f"{notice} If that was wrong, tell the organizers.\n\n{settings.link(path)}"
        session.add(OutboxEmail(user_id=user.id, subject=subject, body=body))
