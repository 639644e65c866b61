"""Who runs a challenge, and whom its organizers have let in."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base


class Organizer(Base):
    __tablename__ = "organizers"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)


class Registration(Base):
    """The challenge for which someone signed up, on a site without mail. Its organizers vouch for them."""

    __tablename__ = "registrations"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id, ondelete="CASCADE"), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), index=True)
