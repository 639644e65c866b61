"""Recognizes a mailbox without keeping its address."""

import functools
import hmac
from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import MailboxKey
from roadboard_server.accounts.mailboxes import mailbox_of


def mailbox_digester(session: Session) -> Callable[[str], str]:
    """Gives all spellings of one mailbox the same keyed digest."""
    key = session.scalars(sa.select(MailboxKey.value)).one()

    @functools.cache
    def digest(address: str) -> str:
        return hmac.new(key, mailbox_of(address).encode(errors="replace"), "sha256").hexdigest()

    return digest
