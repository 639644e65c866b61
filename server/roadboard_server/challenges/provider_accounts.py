"""Signing up and in through a provider, and linking and unlinking one.

A provider proves an address as a mailed link does. It admits no one to a challenge.
"""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.identities import add_identity, linked_accounts, owner_of
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import Identity, TokenKind, User
from roadboard_server.accounts.passwords import Access, grant_access
from roadboard_server.accounts.providers import Profile, Provider
from roadboard_server.accounts.sign_in_limits import Caller
from roadboard_server.accounts.tokens import revoke_all, revoke_token, token_owner
from roadboard_server.accounts.users import add_user, users_of_mailbox
from roadboard_server.challenges import audit
from roadboard_server.challenges.people_models import Registration
from roadboard_server.errors import Conflict, Forbidden, NotFound
from roadboard_server.site import Site


def sign_in(site: Site, provider: Provider, profile: Profile, caller: Caller) -> Access:
    """The first time, it makes the account."""
    with site.db.write() as session:
        user = owner_of(session, profile) or _sign_up(site, session, provider, profile)
        return grant_access(session, user, caller)


def confirm(site: Site, provider: Provider, profile: Profile, caller: Caller, own_session: str) -> Access:
    """Replaces the session by a fresh one, never of another account."""
    with site.db.write() as session:
        owner, user = owner_of(session, profile), _still_signed_in(session, own_session)
        if owner is not user:
            raise Forbidden(f"That {provider.title} account is not the one that is linked to {user.email}.")
        revoke_token(session, own_session)
        return grant_access(session, user, caller)


def link(site: Site, provider: Provider, profile: Profile, own_session: str) -> None:
    """The person has shown that both accounts are theirs, so the addresses need not agree."""
    with site.db.write() as session:
        owner, user = owner_of(session, profile), _still_signed_in(session, own_session)
        if owner is None:
            add_identity(session, user, profile)
            audit.record(session, user, None, "linked an account", f"at {provider.title}")
        elif owner is not user:
            raise Conflict(
                f"That {provider.title} account is linked to {owner.email} on this site. "
                f"Sign in with {provider.title}, and unlink it or delete that account first."
            )


def unlink(site: Site, user: User, identity_id: int, own_session: str) -> None:
    """Signs out every other browser, since one may have come in that way."""
    with site.db.write() as session:
        user = session.get_one(User, user.id, with_for_update={"key_share": True})
        others = {each.id: each for each in linked_accounts(site.settings, session, user)}
        if (unwanted := others.pop(identity_id, None)) is None:
            raise NotFound("You have no such linked account.")
        if user.password_hash is None and not any(each.provider for each in others.values()):
            raise Conflict("You could not sign in without it. Set a password or link another account first.")
        session.delete(session.get_one(Identity, identity_id))
        revoke_all(session, user, TokenKind.BROWSER, but=own_session)
        audit.record(session, user, None, "unlinked an account", f"at {unwanted.title}")


def _sign_up(site: Site, session: Session, provider: Provider, profile: Profile) -> User:
    if not profile.addresses:
        raise Forbidden(
            f"{provider.title} gave no e-mail address that it has verified. Verify yours there. "
            f"Or create an account here, and link {provider.title} to it on your account page."
        )
    # All of them, or one person would get a second account and quota by accident.
    earlier = {
        address: users_of_mailbox(session, address) for address in sorted(profile.addresses, key=mailbox_of)
    }
    for address, users in earlier.items():
        if any(user.verified_at for user in users):
            raise Conflict(
                f"{address} already has an account here. Sign in to it as before, or reset its password. "
                f"You can then link {provider.title} on your account page."
            )
    # Anyone may have begun a sign-up under this address. Only its requests for admission outlast it.
    unproven = [user.id for user in earlier[profile.addresses[0]]]
    requests = sa.select(Registration.challenge_id).where(Registration.user_id.in_(unproven))
    asked = set(session.scalars(requests))
    user = add_user(session, profile.addresses[0], None, replacing_unverified=True)
    user.needs_admission = not site.settings.smtp_url
    session.add_all(Registration(user_id=user.id, challenge_id=challenge_id) for challenge_id in asked)
    add_identity(session, user, profile)
    audit.record(session, user, None, "signed up", f"with {provider.title}")
    return user


def _still_signed_in(session: Session, own_session: str) -> User:
    """Looks again under the account's lock, so that nothing outlasts a password link."""
    if user := token_owner(session, own_session, TokenKind.BROWSER):
        session.refresh(user, with_for_update={"key_share": True})
        if token_owner(session, own_session, TokenKind.BROWSER):
            return user
    raise Forbidden("You were signed out meanwhile, so nothing was changed. Sign in, and try again.")
