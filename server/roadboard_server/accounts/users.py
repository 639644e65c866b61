"""Accounts and their addresses."""

from collections.abc import Sequence

import email_validator
import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.util.problems import printable
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import User
from roadboard_server.database import advisory_lock
from roadboard_server.errors import Conflict, Invalid, NotFound
from roadboard_server.times import utc_now

_LONGEST_ADDRESS = 254
# Valid, but a mail header decodes =?...?= into other text, and relays forward by % and ! to another address.
_INDIRECT = ("=?", "%", "!")

# The library's way to allow domains such as localhost, .local and .test, which private sites use.
email_validator.SPECIAL_USE_DOMAIN_NAMES.clear()


def normal_address(email: str) -> str | None:
    """Returns the spelling under which an account is stored, or None for text that no account can have.

    It does not check the syntax, so an existing account never depends on today's rules for new ones.
    """
    address = email.strip().lower()
    return address if len(address) <= _LONGEST_ADDRESS and address.isprintable() else None


def require_address(email: str) -> str:
    """Returns the normal spelling of one plain e-mail address, or raises `Invalid`. It asks no DNS server."""
    address, refusal = normal_address(email), f'"{printable(email)}" is not an e-mail address.'
    if not address or any(mark in address for mark in _INDIRECT):
        raise Invalid(refusal, field="email")
    try:
        email_validator.validate_email(address, check_deliverability=False, globally_deliverable=False)
    except email_validator.EmailNotValidError as error:
        raise Invalid(f"{refusal} {error}", field="email") from None
    return address


def add_user(
    session: Session,
    email: str,
    password_hash: str | None,
    *,
    is_verified: bool = True,
    replacing_unverified: bool = False,
) -> User:
    """Adds an account, unless its mailbox has one: otherwise me+1@ and me+2@ would each get a quota."""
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


def vouch_for(session: Session, user: User) -> None:
    """Lets an account that was waiting be used."""
    if not user.verified_at and users_of_mailbox(session, user.email)[0].verified_at:
        raise Conflict(f"{user.email} already has an account, under another spelling of the address.")
    user.verified_at = user.verified_at or utc_now()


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
