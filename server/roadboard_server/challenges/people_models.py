"""The tables of who organizes a challenge, and who is admitted to it."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base
from roadboard_server.times import utc_now


class Organizer(Base):
    __tablename__ = "organizers"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)


class FormerOrganizer(Base):
    """They may have kept a copy of the hidden labels."""

    __tablename__ = "former_organizers"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)


class OrganizerInvitation(Base):
    __tablename__ = "organizer_invitations"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)
    inviter_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    """None for the host."""
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(foreign_keys=user_id)
    inviter: Mapped[User | None] = relationship(foreign_keys=inviter_id)
    challenge: Mapped[Challenge] = relationship()


class Registration(Base):
    """An account's admission to a challenge, or its request for that, on a site without mail."""

    __tablename__ = "registrations"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True, index=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    admitted_at: Mapped[datetime | None]
