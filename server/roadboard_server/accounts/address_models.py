"""The tables of an account's coming and former addresses."""

from datetime import datetime

from sqlalchemy import ForeignKey, delete
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from roadboard_server.accounts.models import User
from roadboard_server.database import Base


class AddressChange(Base):
    """A new address that waits for its mailed link or, without mail, for approval."""

    __tablename__ = "address_changes"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    email: Mapped[str]
    link_digest: Mapped[str | None]
    approved_in: Mapped[list[str]]
    """The slugs of the challenges whose organizers have approved it."""
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


def cancel_change(session: Session, user: User) -> None:
    session.execute(delete(AddressChange).where(AddressChange.user_id == user.id))


class FormerMailbox(Base):
    __tablename__ = "former_mailboxes"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


class MailboxKey(Base):
    """Keys the digests of mailboxes. It is stored because a site that moves gets a new secret key."""

    __tablename__ = "mailbox_keys"

    id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[bytes]
