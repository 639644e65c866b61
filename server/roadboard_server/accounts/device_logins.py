"""Logging a command in from a browser on any machine, after RFC 8628. It needs no password."""

import re
import secrets
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import DeviceLogin, TokenKind, User
from roadboard_server.accounts.tokens import digest_of, issue_token, new_secret, token_name
from roadboard_server.database import Database
from roadboard_server.errors import NotFound
from roadboard_server.rate_limits import RateLimit
from roadboard_server.times import utc_now

LIFE = timedelta(minutes=15)

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
"""They spell no word, and none looks like another."""
_STARTS = RateLimit("logins begun from this network address", 300, LIFE)
_CODES = RateLimit("login codes entered", 20, LIFE)


def begin(session: Session, name: str, network: str) -> tuple[str, str]:
    """Returns the command's secret, and the code that it shows."""
    _STARTS.spend(session, network)
    secret, code = (
        new_secret(),
        "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(2)),
    )
    session.add(
        DeviceLogin(
            digest=digest_of(secret),
            code_digest=_code_digest(code),
            name=token_name(name),
            expires_at=utc_now() + LIFE,
        )
    )
    return secret, code


def approve(db: Database, user: User, code: str) -> None:
    """Safe to repeat."""
    with db.write() as session:
        _CODES.spend(session, str(user.id))
    with db.write() as session:
        login = session.scalar(_live(DeviceLogin.code_digest == _code_digest(code)).with_for_update())
        if login is None or login.user_id not in (None, user.id):
            raise NotFound(
                "This code is unknown, used or expired. Check it, or run `roadboard login` again.",
                field="code",
            )
        login.user_id = user.id


def collect(db: Database, secret: str) -> str | None:
    """Returns the API token, once. Until someone approves, it returns None and writes nothing."""
    with db.read() as session:
        user_id = _of_secret(session, secret).user_id
    if user_id is None:
        return None
    with db.write() as session:
        session.get(User, user_id, with_for_update={"key_share": True})
        login = _of_secret(session, secret)
        session.delete(login)
        return issue_token(session, session.get_one(User, user_id), TokenKind.API, login.name)


def _of_secret(session: Session, secret: str) -> DeviceLogin:
    if login := session.scalar(_live(DeviceLogin.digest == digest_of(secret))):
        return login
    raise NotFound("This login has expired. Run `roadboard login` again.")


def _live(is_it: sa.ColumnElement[bool]) -> sa.Select[DeviceLogin]:
    return sa.select(DeviceLogin).where(is_it, DeviceLogin.expires_at > utc_now())


def _code_digest(code: str) -> str:
    return digest_of(re.sub(r"\W", "", code).upper())
