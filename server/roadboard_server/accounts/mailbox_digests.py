"""Recognizes a mailbox, or an account at a provider, without keeping its name."""

import functools
import hmac
from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import MailboxKey
from roadboard_server.accounts.identities import identities_of
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import User


def mailbox_digester(session: Session) -> Callable[[str], str]:
    """Gives all spellings of one mailbox the same keyed digest."""
    digest = _digester(session)
    return functools.cache(lambda address: digest(mailbox_of(address)))


def identity_digests(session: Session, user: User) -> set[str]:
    """Of the user's linked accounts, which stay the same when their addresses change."""
    digest = _digester(session)
    return {digest(f"{each.issuer}\n{each.subject}") for each in identities_of(session, user)}


def _digester(session: Session) -> Callable[[str], str]:
    key = session.scalars(sa.select(MailboxKey.value)).one()
    return lambda text: hmac.new(key, text.encode(errors="replace"), "sha256").hexdigest()
