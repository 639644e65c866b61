"""Which accounts at providers belong to which account here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import Identity, User
from roadboard_server.accounts.providers import Profile, providers_of
from roadboard_server.database import advisory_lock
from roadboard_server.settings import Settings


@dataclass(frozen=True)
class LinkedAccount:
    id: int
    provider: str | None
    """Its name in the site's addresses, or None if the site no longer offers it."""
    title: str
    email: str | None
    created_at: datetime


def identities_of(session: Session, user: User) -> Sequence[Identity]:
    return session.scalars(sa.select(Identity).where(Identity.user_id == user.id).order_by(Identity.id)).all()


def linked_accounts(settings: Settings, session: Session, user: User) -> list[LinkedAccount]:
    offered: dict[str, tuple[str | None, str]] = {
        provider.issuer: (provider.name, provider.title) for provider in providers_of(settings)
    }
    return [
        LinkedAccount(each.id, *offered.get(each.issuer, (None, each.issuer)), each.email, each.created_at)
        for each in identities_of(session, user)
    ]


def owner_of(session: Session, profile: Profile) -> User | None:
    """Locks the identity and its account, and notes the address that the provider gives now."""
    advisory_lock(session, f"identity {profile.issuer} {profile.subject}")
    is_it = (Identity.issuer == profile.issuer, Identity.subject == profile.subject)
    user = session.scalar(
        sa.select(User).join(Identity).where(*is_it).with_for_update(of=User, key_share=True)
    )
    # Read after the lock, since a password link may have just unlinked it.
    if user and (identity := session.scalar(sa.select(Identity).where(*is_it))):
        identity.email = _address_for(user, profile)
        return user
    return None


def add_identity(session: Session, user: User, profile: Profile) -> None:
    email = _address_for(user, profile)
    session.add(Identity(user_id=user.id, issuer=profile.issuer, subject=profile.subject, email=email))


def unlink_other_addresses(session: Session, user: User) -> None:
    """Whoever held the account before its owner got it back must keep no way in."""
    for identity in identities_of(session, user):
        if identity.email is None or mailbox_of(identity.email) != user.mailbox:
            session.delete(identity)


def _address_for(user: User, profile: Profile) -> str | None:
    return min(profile.addresses, key=lambda address: mailbox_of(address) != user.mailbox, default=None)
