"""Adding and removing a challenge's organizers."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import Token, TokenKind, User
from roadboard_server.accounts.tokens import revoke_all
from roadboard_server.accounts.users import find_user, get_user
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import organizers_of, organizes
from roadboard_server.challenges.people_models import (
    FormerOrganizer,
    Organizer,
    OrganizerInvitation,
    Registration,
)
from roadboard_server.errors import Conflict, NotFound
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.settings import Settings
from roadboard_server.teams.label_access import mark_teams
from roadboard_server.teams.models import FormerMember, Membership, Team


def add_organizer(context: OrganizerContext, email: str) -> None:
    """Without the person's consent, so it is only for the host."""
    assert not isinstance(context.actor, User)
    user = get_user(context.session, email)
    if not organizes(context.session, user, context.challenge):
        context.record("added an organizer", user.email)
        appoint(context.site.settings, context.session, user, context.challenge)


def appoint(settings: Settings, session: Session, user: User, challenge: Challenge) -> None:
    session.add(Organizer(user_id=user.id, challenge_id=challenge.id))
    _revoke_invitations(session, challenge, OrganizerInvitation.user_id == user.id)
    revoke_all(session, user, TokenKind.PASSWORD_LINK)  # Another challenge's organizer may hold one.
    mark_teams(settings, session, challenge)


def remove_organizer(context: OrganizerContext, email: str) -> None:
    """Also revokes the invitation of someone who has not accepted yet."""
    session, challenge = context.session, context.challenge
    user, organizers = find_user(session, email), organizers_of(session, challenge)
    if user and _revoke_invitations(session, challenge, OrganizerInvitation.user_id == user.id):
        return context.record("revoked an invitation to organize", user.email)
    if user is None or user not in organizers:
        raise NotFound("This is no organizer of the challenge.")
    if len(organizers) == 1:
        raise Conflict("A challenge keeps at least one organizer. Add another first.")
    session.delete(session.get_one(Organizer, (user.id, challenge.id)))
    session.merge(FormerOrganizer(user_id=user.id, challenge_id=challenge.id))
    # Their invitations and reset links would be ways back in.
    _revoke_invitations(session, challenge, OrganizerInvitation.inviter_id == user.id)
    if not context.site.settings.smtp_url:
        _revoke_reset_links(session, challenge)
    return context.record("removed an organizer", user.email)


def _revoke_invitations(session: Session, challenge: Challenge, condition: sa.ColumnElement[bool]) -> bool:
    """Whether there were any."""
    ended = sa.delete(OrganizerInvitation).where(OrganizerInvitation.challenge_id == challenge.id, condition)
    return bool(session.scalars(ended.returning(OrganizerInvitation.user_id)).all())


def _revoke_reset_links(session: Session, challenge: Challenge) -> None:
    participants = sa.union(
        sa.select(Registration.user_id).where(Registration.challenge_id == challenge.id),
        sa.select(Membership.user_id).where(Membership.challenge_id == challenge.id),
        sa.select(FormerMember.user_id).join(Team).where(Team.challenge_id == challenge.id),
    )
    links = (Token.kind == TokenKind.PASSWORD_LINK, Token.user_id.in_(participants))
    session.execute(sa.delete(Token).where(*links))
