"""Choosing, checking, changing and resetting passwords."""

import functools
import secrets
import threading
from dataclasses import dataclass, field
from datetime import timedelta

import argon2
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import cancel_change
from roadboard_server.accounts.identities import unlink_other_addresses
from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.sign_in_limits import Caller, Tries
from roadboard_server.accounts.tokens import is_fresh_session, issue_token, revoke_all, token_owner
from roadboard_server.accounts.users import find_user
from roadboard_server.database import Database
from roadboard_server.errors import Forbidden, Invalid, NotFound, NotSignedIn, concerning
from roadboard_server.rate_limits import RateLimit, forgive
from roadboard_server.times import utc_now

SHORTEST_PASSWORD = 10
HASHES_AT_ONCE = 2
"""Each takes 64 MiB."""

_WRONG = "The e-mail address or the password is wrong."
_TRIES_AT_CHANGING = RateLimit("wrong passwords", 10, timedelta(minutes=15))
_hasher = argon2.PasswordHasher()
_hashing_slots = threading.Semaphore(HASHES_AT_ONCE)


@dataclass(frozen=True)
class Access:
    secret: str = field(repr=False)
    """Of a new browser session or API token."""
    marks: str
    """For a browser to keep; see `Caller`."""


def generate_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def hash_password(password: str) -> str:
    """Slow, so call it outside of a transaction."""
    if len(password) < SHORTEST_PASSWORD:
        raise Invalid(f"A password needs at least {SHORTEST_PASSWORD} characters.", field="password")
    with _hashing_slots:
        return _hasher.hash(password)


def password_owner(db: Database, email: str, password: str, caller: Caller) -> User:
    """The account, even one that waits for approval. A wrong password counts as a failed sign-in."""
    with db.write() as session:
        user = find_user(session, email)
        guess = Tries(caller, email, user.password_hash if user else None).spend(session)
    if not _matches(user, password) or user is None:
        raise guess.if_wrong or NotSignedIn(_WRONG)
    with db.write() as session:
        forgive(session, guess.event_ids)
    return user


def sign_in(
    db: Database, email: str, password: str, caller: Caller, kind: TokenKind, name: str = ""
) -> Access:
    user = password_owner(db, email, password, caller)
    if user.verified_at is None:
        raise Forbidden(
            "Your account is waiting for an organizer's approval. If you have a registration code, or "
            "chose the wrong challenge, sign up again with the same password."
        )
    with db.write() as session:
        return grant_access(session, unchanged(session, user), caller, kind, name)


def grant_access(
    session: Session, user: User, caller: Caller, kind: TokenKind = TokenKind.BROWSER, name: str = ""
) -> Access:
    marks = Tries(caller, user.email, user.password_hash).recognise(session)
    return Access(issue_token(session, user, kind, name), marks)


def reconfirm(db: Database, user: User, password: str, caller: Caller, own_session: str) -> None:
    """Raises unless the account's owner is the one who asks. Call it outside of a transaction.

    An account without a password must have signed in to this browser just now. Failed sign-ins do not count
    against the tries here.
    """
    if user.password_hash is None:
        with db.read() as session:
            if is_fresh_session(session, user, own_session):
                return
        raise Forbidden(
            "Your account has no password, so this needs a browser in which you have just signed in. "
            "Reload the page, confirm there that it is you, and try again."
        )
    with db.write() as session:
        guess = _TRIES_AT_CHANGING.spend(session, caller.sign(f"change:{user.password_hash}"))
    if not _matches(user, password):
        raise Forbidden("The current password is wrong.", field="password")
    with db.write() as session:
        forgive(session, [guess])


def change_password(db: Database, user: User, old: str, new: str, caller: Caller, own_session: str) -> str:
    """Sets the first one too. Signs out every other browser, and returns this one's marks."""
    with concerning("current_password"):
        reconfirm(db, user, old, caller, own_session)
    with concerning("new_password"):
        new_hash = hash_password(new)
    with db.write() as session:
        unchanged(session, user).password_hash = new_hash
        revoke_all(session, user, TokenKind.BROWSER, TokenKind.PASSWORD_LINK, but=own_session)
        cancel_change(session, user)  # Whoever knew the old password may have asked for it.
        return Tries(caller, user.email, new_hash).recognise(session)


def link_owner(session: Session, secret: str) -> User:
    if user := token_owner(session, secret, TokenKind.PASSWORD_LINK):
        return user
    raise NotFound("This link is unknown, used or expired. Ask for a new one.")


def set_password_by_link(db: Database, secret: str, password: str, caller: Caller) -> Access:
    """Opens a browser session. It confirms a new account, and ends all earlier access."""
    with db.read() as session:
        user_id = link_owner(session, secret).id
    new_hash = hash_password(password)
    with db.write() as session:
        user = session.get_one(User, user_id, with_for_update={"key_share": True})
        link_owner(session, secret)
        user.password_hash, user.verified_at = new_hash, user.verified_at or utc_now()
        revoke_all(session, user, *TokenKind)
        cancel_change(session, user)
        unlink_other_addresses(session, user)
        return grant_access(session, user, caller)


def unchanged(session: Session, checked: User) -> User:
    """A password that was right a moment ago must not outlast a reset."""
    user = session.get_one(User, checked.id, with_for_update={"key_share": True})
    if user.password_hash != checked.password_hash:
        raise NotSignedIn(_WRONG)
    return user


def _matches(user: User | None, password: str) -> bool:
    """An unknown address takes as long as a known one."""
    try:
        with _hashing_slots:
            return _hasher.verify((user and user.password_hash) or _unknown_hash(), password)
    except argon2.exceptions.VerificationError:
        return False


@functools.cache
def _unknown_hash() -> str:
    return _hasher.hash(generate_password())
