"""Accounts and their addresses."""

import re
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.util.problems import printable
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import User
from roadboard_server.database import advisory_lock
from roadboard_server.errors import Conflict, Invalid, NotFound
from roadboard_server.times import utc_now

# No quotes, brackets, separators or encoded words: nothing that a mail header reads as more than an address.
_ADDRESS = re.compile(r"(?!.*=\?)[\w#$&'*+/=?^`{|}~-]+(\.[\w#$&'*+/=?^`{|}~-]+)*@[\w-]+(\.[\w-]+)*")


def normal_address(email: str) -> str | None:
    address = email.strip().lower()
    return address if len(address) <= 254 and _ADDRESS.fullmatch(address) else None


def require_address(email: str) -> str:
    if address := normal_address(email):
        return address
    raise Invalid(f'"{printable(email)}" is not an e-mail address.')


def add_user(
    session: Session,
    email: str,
    password_hash: str | None,
    *,
    is_verified: bool = True,
    replacing_unverified: bool = False,
) -> User:
    """One mailbox has one account. Or me+1@, me+2@ and so on would each get a quota."""
    address = require_address(email)
    for earlier in users_of_mailbox(session, address):
        if earlier.verified_at or not replacing_unverified:
            spelling = f", as {earlier.email}" * (earlier.email != address)
            raise Conflict(f"{address} already has an account{spelling}.")
        session.delete(earlier)
    session.flush()
    verified_at = utc_now() if is_verified else None
    user = User(
        email=address, mailbox=mailbox_of(address), password_hash=password_hash, verified_at=verified_at
    )
    session.add(user)
    session.flush()
    return user


def users_of_mailbox(session: Session, address: str) -> Sequence[User]:
    """Locks the mailbox, and returns its accounts: verified ones first, then the exact address."""
    advisory_lock(session, f"mailbox {mailbox_of(address)}")
    theirs = sa.select(User).where(User.mailbox == mailbox_of(address))
    return session.scalars(theirs.order_by(User.verified_at.is_(None), User.email != address, User.id)).all()


def find_user(session: Session, email: str) -> User | None:
    return session.scalar(sa.select(User).where(User.email == normal_address(email)))


def get_user(session: Session, email: str) -> User:
    user = find_user(session, email)
    if user is None:
        raise NotFound(f"{printable(email)} has no account.")
    if user.verified_at is None:
        raise Conflict(f"The account of {user.email} has not been confirmed or approved yet.")
    return user
