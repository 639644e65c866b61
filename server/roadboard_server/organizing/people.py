"""Co-organizers, and the accounts for which a challenge's organizers vouch on a site without mail."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import password_link_path, revoke_all
from roadboard_server.accounts.users import find_user, get_user
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import Machine
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import organized_ids, organizers_of, organizes
from roadboard_server.challenges.people_models import Organizer, Registration
from roadboard_server.challenges.registration import code_digest, new_code
from roadboard_server.organizing.desk import Desk
from roadboard_server.refusals import Conflict, Forbidden, NotFound
from roadboard_server.site import Site
from roadboard_server.teams.queries import teams_of
from roadboard_server.times import utc_now


def add_organizer(desk: Desk, email: str) -> None:
    user = get_user(desk.session, email)
    if not organizes(desk.session, user, desk.challenge):
        desk.session.add(Organizer(user_id=user.id, challenge_id=desk.challenge.id))
        revoke_all(desk.session, user, TokenKind.PASSWORD_LINK)  # Another challenge's organizer may hold one.
        desk.record("added an organizer", user.email)


def remove_organizer(desk: Desk, email: str) -> None:
    user, organizers = find_user(desk.session, email), organizers_of(desk.session, desk.challenge)
    if user is None or user not in organizers:
        raise NotFound("This is no organizer of the challenge.")
    if len(organizers) == 1:
        raise Conflict("A challenge keeps at least one organizer. Add another first.")
    desk.session.delete(desk.session.get_one(Organizer, (user.id, desk.challenge.id)))
    desk.record("removed an organizer", user.email)


def set_organizers(desk: Desk, emails: Sequence[str]) -> None:
    wanted = [get_user(desk.session, email) for email in emails]
    for user in wanted:
        add_organizer(desk, user.email)
    for user in organizers_of(desk.session, desk.challenge):
        if user not in wanted:
            remove_organizer(desk, user.email)


def let_create_challenges(site: Site, session: Session, user: User) -> None:
    """Only the host can."""
    user.is_organizer = True
    revoke_all(session, user, TokenKind.PASSWORD_LINK)
    audit.record(session, Machine.HOST, None, "let an account create challenges", user.email)
    give_orphans_to_first_organizer(site, session)


def give_orphans_to_first_organizer(site: Site, session: Session) -> None:
    """A challenge file need name no one. Later organizers may be competitors, and get nothing this way."""
    if first := session.scalar(sa.select(User).where(User.is_organizer).order_by(User.id).limit(1)):
        orphans = sa.select(Challenge).where(Challenge.id.not_in(sa.select(Organizer.challenge_id)))
        for challenge in session.scalars(orphans).all():
            add_organizer(Desk(site, session, Machine.HOST, challenge), first.email)


def waiting_accounts(desk: Desk) -> Sequence[User]:
    asked = sa.select(User).join(Registration).where(Registration.challenge_id == desk.challenge.id)
    return desk.session.scalars(asked.where(User.verified_at.is_(None)).order_by(User.id)).all()


def decide_on_account(desk: Desk, email: str, is_approved: bool) -> None:
    """A rejected account is deleted, so that the real owner of the address can sign up."""
    user = find_user(desk.session, email, lock=True)
    if user is None or user not in waiting_accounts(desk):
        raise NotFound("No such account is waiting for this challenge's approval.")
    desk.record("approved an account" if is_approved else "rejected an account", user.email)
    if is_approved:
        user.verified_at = utc_now()
    else:
        desk.session.delete(user)


def renew_registration_code(desk: Desk) -> str:
    if desk.site.settings.smtp_url:
        raise Conflict("This site confirms addresses by mail, so it uses no registration codes.")
    code = new_code()
    desk.challenge.registration_digest = code_digest(code)
    desk.record("made a new registration code")
    return code


def revoke_registration_code(desk: Desk) -> None:
    desk.challenge.registration_digest = None
    desk.record("revoked the registration code")


def reset_link(desk: Desk, email: str) -> str:
    """The link is as good as the account, so it must lead nowhere that the organizer cannot go."""
    assert isinstance(desk.actor, User)
    session = desk.session
    if desk.site.settings.smtp_url:
        raise Conflict("This site sends mail, so people reset their passwords from the sign-in page.")
    user = find_user(session, email)
    in_teams = {team.challenge_id for team in teams_of(session, user)} if user else set()
    registration = session.get(Registration, user.id) if user else None
    if not (user and user.verified_at) or desk.challenge.id not in {
        *in_teams,
        registration and registration.challenge_id,
    }:
        raise NotFound("No one with this address takes part in this challenge.")
    is_an_organizer = user.is_organizer or session.scalar(organized_ids(user).limit(1))
    if is_an_organizer or not in_teams <= set(session.scalars(organized_ids(desk.actor))):
        raise Forbidden(
            "This account is an organizer's, or is in a challenge that is not yours. "
            "The site's host can make its link, with `roadboard admin reset-link`."
        )
    desk.record("made a reset link", user.email)
    return desk.site.settings.link(password_link_path(session, user))


def reset_link_by_host(site: Site, session: Session, email: str) -> str:
    """Following it also confirms an account that was waiting."""
    user = find_user(session, email) or get_user(session, email)
    audit.record(session, Machine.HOST, None, "made a reset link", user.email)
    return site.settings.link(password_link_path(session, user))
