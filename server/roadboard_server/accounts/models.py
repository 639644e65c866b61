import enum
from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard_server.database import Base
from roadboard_server.times import utc_now


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    """In lower case."""
    mailbox: Mapped[str] = mapped_column(index=True)
    """See `mailbox_of`. Only accounts from release 0.1.0 can share one."""
    password_hash: Mapped[str | None]
    """None until a mailed link has been followed, and for someone who signs in only through a provider."""
    is_organizer: Mapped[bool] = mapped_column(default=False)
    """May create challenges. It gives no power over those of others."""
    needs_admission: Mapped[bool] = mapped_column(default=False)
    """It signed up without mail, so it takes part only in the challenges that have admitted it."""
    wants_mail: Mapped[bool] = mapped_column(default=True)
    verified_at: Mapped[datetime | None]
    """Without it, no one can act as this account."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class TokenKind(enum.StrEnum):
    API = "api"
    BROWSER = "browser"
    PASSWORD_LINK = "password link"


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), index=True)
    kind: Mapped[TokenKind]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    expires_at: Mapped[datetime | None]


class OutboxEmail(Base):
    """Mail that is still to be sent."""

    __tablename__ = "letters"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), index=True)
    subject: Mapped[str]
    body: Mapped[str]
    link_query: Mapped[str | None]
    """Where set, a password link with this query ends the body. It is made at sending, and not stored."""
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=utc_now)

    user: Mapped[User] = relationship()


class Identity(Base):
    """An account at a sign-in provider, with which its owner signs in here."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), index=True)
    issuer: Mapped[str]
    subject: Mapped[str]
    email: Mapped[str | None]
    """The address that the provider had verified at the last sign-in. No account is ever found by it."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class DeviceLogin(Base):
    """A command that waits for someone to type its code into a browser."""

    __tablename__ = "device_logins"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    code_digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    """Of the token that it will get."""
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"))
    """Who approved it."""
    expires_at: Mapped[datetime]
