"""API tokens, browser sessions and password links. Only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import DeviceLogin, Token, TokenKind, User
from roadboard_server.errors import Conflict, NotFound
from roadboard_server.text import free_text
from roadboard_server.times import utc_now

BROWSER_SESSION = timedelta(days=14)
PASSWORD_LINK_LIFE = timedelta(hours=24)
FRESH_FOR = timedelta(minutes=10)
MOST_API_TOKENS = 100
SECRET_PATTERN = re.compile(r"rb_[\w-]{20,}")

_LIVES = {TokenKind.BROWSER: BROWSER_SESSION, TokenKind.PASSWORD_LINK: PASSWORD_LINK_LIFE}


def new_secret() -> str:
    # The prefix lets secret scanners find it, and keeps it from reading as a command-line option.
    return f"rb_{secrets.token_urlsafe(32)}"


def digest_of(secret: str) -> str:
    """A fast hash is enough, since secrets are long and random."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def token_name(name: str) -> str:
    return free_text(name, "token's name", 120)


def issue_token(session: Session, user: User, kind: TokenKind, name: str = "") -> str:
    if kind is TokenKind.API and len(api_tokens(session, user)) >= MOST_API_TOKENS:
        raise Conflict(f"An account may have {MOST_API_TOKENS} API tokens. Revoke one first.")
    secret, name = new_secret(), token_name(name)
    expires_at = utc_now() + _LIVES[kind] if kind in _LIVES else None
    session.add(Token(user_id=user.id, kind=kind, name=name, digest=digest_of(secret), expires_at=expires_at))
    return secret


def password_link_path(session: Session, user: User) -> str:
    return f"/set-password/{issue_token(session, user, TokenKind.PASSWORD_LINK)}"


def token_owner(session: Session, secret: str, kind: TokenKind) -> User | None:
    is_live = sa.or_(Token.expires_at.is_(None), Token.expires_at > utc_now())
    return session.scalar(
        sa.select(User).join(Token).where(Token.digest == digest_of(secret), Token.kind == kind, is_live)
    )


def is_fresh_session(session: Session, user: User, secret: str) -> bool:
    """Whether the user signed in to this browser just now."""
    is_it = (Token.digest == digest_of(secret), Token.kind == TokenKind.BROWSER, Token.user_id == user.id)
    return (
        session.scalar(sa.select(Token.id).where(*is_it, Token.created_at > utc_now() - FRESH_FOR))
        is not None
    )


def api_tokens(session: Session, user: User) -> Sequence[Token]:
    theirs = sa.select(Token).where(Token.user_id == user.id, Token.kind == TokenKind.API)
    return session.scalars(theirs.order_by(Token.id)).all()


def revoke_api_token(session: Session, user: User, token_id: int) -> None:
    token = next((token for token in api_tokens(session, user) if token.id == token_id), None)
    if token is None:
        raise NotFound("You have no such token.")
    session.delete(token)


def revoke_token(session: Session, secret: str) -> None:
    session.execute(sa.delete(Token).where(Token.digest == digest_of(secret)))


def revoke_all(session: Session, user: User, *kinds: TokenKind, but: str = "") -> None:
    is_theirs = (Token.user_id == user.id, Token.kind.in_(kinds), Token.digest != digest_of(but))
    session.execute(sa.delete(Token).where(*is_theirs))
    if TokenKind.API in kinds:  # An approved login is a token that has yet to be collected.
        session.execute(sa.delete(DeviceLogin).where(DeviceLogin.user_id == user.id))


def prune_tokens(session: Session) -> None:
    for table in (Token, DeviceLogin):
        session.execute(sa.delete(table).where(table.expires_at <= utc_now()))
