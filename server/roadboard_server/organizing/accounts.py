"""The host's choice of organizers, and the accounts for which organizers vouch on a site without mail."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import password_link_path, revoke_all
from roadboard_server.accounts.users import find_user, get_user, normal_address, users_of_mailbox, vouch_for
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import open_invitations, organized_ids, organizers_of
from roadboard_server.challenges.participants import admit, code_digest, new_code
from roadboard_server.challenges.people_models import Organizer, OrganizerInvitation, Registration
from roadboard_server.errors import Conflict, Forbidden, NotFound
from roadboard_server.organizing.co_organizers import add_organizer, remove_organizer
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.site import Site
from roadboard_server.teams.queries import teams_of


@dataclass(frozen=True)
class WaitingAccount:
    email: str
    created_at: datetime
    """When it asked."""


def set_organizers(context: OrganizerContext, emails: Sequence[str]) -> None:
    wanted = [get_user(context.session, email) for email in emails]
    for user in wanted:
        add_organizer(context, user.email)
    for user in organizers_of(context.session, context.challenge):
        if user not in wanted:
            remove_organizer(context, user.email)


def let_create_challenges(site: Site, session: Session, user: User) -> None:
    """Only the host can."""
    user.is_organizer = True
    revoke_all(session, user, TokenKind.PASSWORD_LINK)
    audit.record(session, SystemActor.HOST, None, "let an account create challenges", user.email)
    give_orphans_to_first_organizer(site, session)


def give_orphans_to_first_organizer(site: Site, session: Session) -> None:
    """A challenge file need name no one. Later organizers may be competitors, and get nothing this way."""
    if first := session.scalar(sa.select(User).where(User.is_organizer).order_by(User.id).limit(1)):
        orphans = sa.select(Challenge).where(Challenge.id.not_in(sa.select(Organizer.challenge_id)))
        for challenge in session.scalars(orphans).all():
            add_organizer(OrganizerContext(site, session, SystemActor.HOST, challenge), first.email)


def waiting_accounts(context: OrganizerContext) -> list[WaitingAccount]:
    """The earliest first. With mail, only those from before the site had it can wait."""
    is_waiting: sa.ColumnElement[bool] = User.verified_at.is_(None)
    if not context.site.settings.smtp_url:
        is_waiting |= Registration.admitted_at.is_(None)
    asked = sa.select(User.email, Registration.created_at).join(Registration)
    waiting = asked.where(Registration.challenge_id == context.challenge.id, is_waiting)
    return [
        WaitingAccount(*row) for row in context.session.execute(waiting.order_by(Registration.created_at))
    ]


def decide_on_account(context: OrganizerContext, email: str, is_approved: bool) -> None:
    """A new account that all have rejected is deleted, so that the real owner of the address can sign up."""
    session, address = context.session, normal_address(email) or ""
    users_of_mailbox(session, address)  # For its lock.
    user = find_user(session, address)
    if user is None or address not in [account.email for account in waiting_accounts(context)]:
        raise NotFound("No such account is waiting for this challenge's approval.")
    context.record("approved an account" if is_approved else "rejected an account", user.email)
    if is_approved:
        vouch_for(session, user)
        admit(session, user, context.challenge.id)
        return
    elsewhere = (Registration.user_id == user.id, Registration.challenge_id != context.challenge.id)
    stays = user.verified_at or session.scalar(sa.select(Registration).where(*elsewhere).limit(1))
    session.delete(session.get_one(Registration, (user.id, context.challenge.id)) if stays else user)


def renew_registration_code(context: OrganizerContext) -> str:
    if context.site.settings.smtp_url:
        raise Conflict("This site confirms addresses by mail, so it uses no registration codes.")
    code = new_code()
    context.challenge.registration_digest = code_digest(code)
    context.record("made a new registration code")
    return code


def revoke_registration_code(context: OrganizerContext) -> None:
    context.challenge.registration_digest = None
    context.record("revoked the registration code")


def reset_link(context: OrganizerContext, email: str) -> str:
    """The link is as good as the account, so it must lead nowhere that the organizer cannot go."""
    assert isinstance(context.actor, User)
    session = context.session
    if context.site.settings.smtp_url:
        raise Conflict("This site sends mail, so people reset their passwords from the sign-in page.")
    user = find_user(session, email)
    takes_part_in = _challenges_open_to(session, user) if user and user.verified_at else set()
    if user is None or context.challenge.id not in takes_part_in:
        raise NotFound("No one with this address takes part in this challenge.", field="email")
    is_an_organizer = user.is_organizer or session.scalar(organized_ids(user).limit(1))
    is_invited = open_invitations(session, OrganizerInvitation.user_id == user.id)
    if (
        is_an_organizer
        or is_invited
        or not takes_part_in <= set(session.scalars(organized_ids(context.actor)))
    ):
        raise Forbidden(
            "This account is an organizer's, is invited to be one, or is in a challenge that is not yours. "
            "The site's host can make its link, with `roadboard admin reset-link`.",
            field="email",
        )
    context.record("made a reset link", user.email)
    return context.site.settings.link(password_link_path(session, user))


def reset_link_by_host(site: Site, session: Session, email: str) -> str:
    """Following it also confirms an account that was waiting."""
    user = find_user(session, email) or get_user(session, email)
    if user.verified_at is None:
        asked = sa.select(Registration.challenge_id).where(Registration.user_id == user.id)
        for challenge_id in session.scalars(asked).all():
            admit(session, user, challenge_id)
    audit.record(session, SystemActor.HOST, None, "made a reset link", user.email)
    return site.settings.link(password_link_path(session, user))


def _challenges_open_to(session: Session, user: User) -> set[int]:
    is_admitted = (Registration.user_id == user.id, Registration.admitted_at.is_not(None))
    admitted = session.scalars(sa.select(Registration.challenge_id).where(*is_admitted))
    return {*admitted, *(team.challenge_id for team in teams_of(session, user))}
