from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base
from roadboard_server.times import utc_now


class Team(Base):
    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("challenge_id", "folded_name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id))
    name: Mapped[str]
    folded_name: Mapped[str | None]
    """None once it has given up its name, having neither members nor submissions."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    approved_at: Mapped[datetime | None]
    disqualified_for: Mapped[str | None]
    saw_labels_at: Mapped[datetime | None]
    """Since when it has had a member who could see the hidden ground truth. Such a team is not ranked."""
    keeps_final: Mapped[bool] = mapped_column(default=False)
    """Its last member did not leave, but deleted their account. So it still has its final submissions."""

    challenge: Mapped[Challenge] = relationship()

    @property
    def awaits_approval(self) -> bool:
        return (
            self.approved_at is None and not self.disqualified_for and self.challenge.settings.approve_teams
        )


class Membership(Base):
    """Its key keeps a person in one team per challenge."""

    __tablename__ = "memberships"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    join_order: Mapped[int] = mapped_column(default=0)
    """Higher for a member who joined the team later."""
    rules_version: Mapped[int]
    rules_accepted_at: Mapped[datetime]
    """Of the latest acceptance. The audit log has them all."""
    allows_organizers: Mapped[bool] = mapped_column(default=False)
    """This member agrees to an organizer in the team, although it costs the team its rank."""

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class FormerMember(Base):
    __tablename__ = "former_members"

    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    left_at: Mapped[datetime]
    """The last time. They may have come back since."""
    notice: Mapped[str | None]
    """Who removed them, in a sentence. None if they left."""
    is_bound: Mapped[bool] = mapped_column(default=False)
    """They got out of a disqualified team, or one that `keeps_final`, only by giving up their address."""

    team: Mapped[Team] = relationship()


class UploadAddress(Base):
    """A network from which a team has uploaded."""

    __tablename__ = "upload_addresses"

    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
    last_used_at: Mapped[datetime]


class AddressKey(Base):
    """Keys one challenge's address digests. It is stored because a site that moves gets a new secret key."""

    __tablename__ = "address_keys"

    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)
    value: Mapped[bytes]


class Invitation(Base):
    __tablename__ = "invitations"

    digest: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    expires_at: Mapped[datetime]

    team: Mapped[Team] = relationship()
