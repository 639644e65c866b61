"""Marks the teams with a member who could see the hidden ground truth. Such a team is not ranked."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import mailboxes_with_label_access, sharing_hidden_labels
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.settings import Settings
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import memberships_of, notify_team
from roadboard_server.times import utc_now

_UNMARKED = sa.select(Team).join(Membership).join(Membership.user).where(Team.saw_labels_at.is_(None))


def mark_teams(settings: Settings, session: Session, challenge: Challenge) -> None:
    """Call it after the challenge has gained an organizer or hidden labels."""
    for affected in sharing_hidden_labels(session, challenge):
        lock_challenge(session, affected.slug)
        has_access = User.mailbox.in_(mailboxes_with_label_access(session, affected))
        for team in session.scalars(_UNMARKED.where(Team.challenge_id == affected.id, has_access)).unique():
            mark_team(settings, session, team)


def mark_team(settings: Settings, session: Session, team: Team) -> None:
    if team.saw_labels_at is None:
        _set_mark(session, team, True)
        audit.record(session, audit.SystemActor.SITE, team.challenge, "marked a team as unranked", team=team)
        body = (
            "A member is or was an organizer, and could see the hidden ground truth. "
            "Your submissions stay visible."
        )
        notify_team(settings, session, team, "Your team is not ranked", body, f"/teams/{team.challenge.slug}")


def unmark_team(session: Session, team: Team) -> None:
    _set_mark(session, team, False)


def teams_at_stake(session: Session, user: User, challenge: Challenge) -> list[Team]:
    """The teams that would be marked if the user became an organizer of the challenge."""
    is_affected = Team.challenge_id.in_([each.id for each in sharing_hidden_labels(session, challenge)])
    return list(session.scalars(_UNMARKED.where(is_affected, User.mailbox == user.mailbox)).unique())


def still_to_agree(session: Session, team: Team, user: User) -> list[str]:
    """The members who have not agreed to lose the team's rank for having the user in it."""
    others = [each for each in memberships_of(session, team.id) if each.user_id != user.id]
    return [] if team.saw_labels_at else [each.user.email for each in others if not each.allows_organizers]


def _set_mark(session: Session, team: Team, is_marked: bool) -> None:
    team.saw_labels_at = utc_now() if is_marked else None
    splits = sa.update(Split).where(Split.challenge_id == team.challenge_id)
    session.execute(splits.values(board_version=Split.board_version + 1))
