"""Inviting a co-organizer, who accepts or declines."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mail import notify
from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import revoke_all
from roadboard_server.accounts.users import get_user
from roadboard_server.challenges import audit
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import open_invitations, organizes, sharing_hidden_labels
from roadboard_server.challenges.people_models import OrganizerInvitation
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.errors import Conflict, NotFound
from roadboard_server.organizing.co_organizers import appoint
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.rate_limits import RateLimit
from roadboard_server.settings import Settings
from roadboard_server.teams.label_access import still_to_agree, teams_at_stake
from roadboard_server.teams.rosters import INVITATION_LIFE
from roadboard_server.times import utc_now

_INVITATIONS = RateLimit("invitations to organize", 50, timedelta(days=1))


@dataclass(frozen=True)
class ReceivedInvitation:
    challenge: str
    title: str
    invited_by: str | None
    """Null if it is from the site's host."""
    expires_at: datetime
    unranks_teams: list[str]
    """Your teams that would lose their rank if you accepted."""


def invite_organizer(context: OrganizerContext, email: str) -> None:
    """Inviting someone again renews their invitation. An organizer needs none."""
    session, settings, challenge = context.session, context.site.settings, context.challenge
    user = get_user(session, email)
    if organizes(session, user, challenge):
        return
    _INVITATIONS.spend(session, str(challenge.id))
    session.merge(
        OrganizerInvitation(
            user_id=user.id,
            challenge_id=challenge.id,
            inviter_id=context.actor.id if isinstance(context.actor, User) else None,
            expires_at=utc_now() + INVITATION_LIFE,
        )
    )
    revoke_all(session, user, TokenKind.PASSWORD_LINK)  # Whoever holds one could accept in their name.
    context.record("invited an organizer", user.email)
    body = f"You are invited to organize this challenge. Accept or decline at {settings.link('/account')}"
    notify(settings, session, [user], f"[{challenge.title}] An invitation to organize", body)


def invited_addresses(context: OrganizerContext) -> list[str]:
    sent = open_invitations(context.session, OrganizerInvitation.challenge_id == context.challenge.id)
    return sorted(invitation.user.email for invitation in sent)


def invitations_to(session: Session, user: User) -> list[ReceivedInvitation]:
    return [
        ReceivedInvitation(
            challenge=each.challenge.slug,
            title=each.challenge.title,
            invited_by=each.inviter.email if each.inviter else None,
            expires_at=each.expires_at,
            unranks_teams=[team.name for team in teams_at_stake(session, user, each.challenge)],
        )
        for each in open_invitations(session, OrganizerInvitation.user_id == user.id)
    ]


def accept_invitation(
    settings: Settings, session: Session, user: User, challenge: Challenge, accept_unranked: bool
) -> None:
    """A team loses its rank this way only if every member has agreed."""
    _get_invitation(session, user, challenge)
    for affected in sharing_hidden_labels(session, challenge):
        lock_challenge(session, affected.slug)
    for team in teams_at_stake(session, user, challenge):
        stake = (
            f'Organizers see the hidden ground truth, so your team "{team.name}" would not be ranked any '
            "more."
        )
        if others := still_to_agree(session, team, user):
            raise Conflict(
                f"{stake} Leave it first, or have its other members agree on the team's page. "
                f"Still to agree: {', '.join(others)}."
            )
        if not accept_unranked:
            raise Conflict(f"{stake} Leave it first, or confirm this with accept_unranked.")
    appoint(settings, session, user, challenge)
    audit.record(session, user, challenge, "accepted an invitation to organize")


def decline_invitation(session: Session, user: User, challenge: Challenge) -> None:
    session.delete(_get_invitation(session, user, challenge))
    audit.record(session, user, challenge, "declined an invitation to organize")


def _get_invitation(session: Session, user: User, challenge: Challenge) -> OrganizerInvitation:
    is_it = sa.and_(OrganizerInvitation.user_id == user.id, OrganizerInvitation.challenge_id == challenge.id)
    if found := open_invitations(session, is_it):
        return found[0]
    raise NotFound("You have no invitation to organize this challenge. It may have expired or been revoked.")
