"""The password links that a challenge's organizers have made, and that still work."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import Token, TokenKind, User
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.accounts.users import normal_address
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.errors import NotFound, concerning
from roadboard_server.organizing.accounts import reset_link
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.times import utc_now

_REVOKED = "revoked a reset link"


@dataclass(frozen=True)
class OpenResetLink:
    email: str
    expires_at: datetime
    """Of the newest, if the account has several."""


def make_link(context: OrganizerContext, email: str) -> str:
    with concerning("email"):
        link = reset_link(context, email)
    made = sa.select(Token).where(Token.digest == digest_of(link.rpartition("/")[2]))
    context.session.scalars(made).one().name = _name(context)
    return link


def open_links(context: OrganizerContext) -> list[OpenResetLink]:
    links = sa.select(User.email, sa.func.max(Token.expires_at)).join(Token)
    own = links.where(_is_open(), Token.name == _name(context)).group_by(User.email).order_by(User.email)
    return [OpenResetLink(email, until) for email, until in context.session.execute(own) if until]


def revoke_links(context: OrganizerContext, email: str) -> None:
    """Not those of the host, or of another challenge's organizers."""
    context.record(_REVOKED, _revoke(context.session, email, Token.name == _name(context)))


def revoke_links_by_host(session: Session, email: str) -> None:
    audit.record(session, SystemActor.HOST, None, _REVOKED, _revoke(session, email, sa.true()))


def _revoke(session: Session, email: str, is_meant: sa.ColumnElement[bool]) -> str:
    address = normal_address(email) or ""
    links = session.scalars(sa.select(Token).join(User).where(User.email == address, _is_open(), is_meant))
    if not (found := links.all()):
        raise NotFound("There is no reset link to revoke for this address.", field="email")
    for link in found:
        session.delete(link)
    return address


def _is_open() -> sa.ColumnElement[bool]:
    return (Token.kind == TokenKind.PASSWORD_LINK) & (Token.expires_at > utc_now())


def _name(context: OrganizerContext) -> str:
    return f"From the organizers of {context.challenge.slug}"
