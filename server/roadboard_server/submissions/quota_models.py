"""The tables of the quota ledger."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.database import Base
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now


class ExtraSlot(Base):
    """Good for one submission beyond the quota."""

    __tablename__ = "extra_slots"

    id: Mapped[int] = mapped_column(primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id, ondelete="CASCADE"))
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    granted_at: Mapped[datetime] = mapped_column(default=utc_now)


class Charge(Base):
    """A line of the quota ledger."""

    __tablename__ = "charges"
    __table_args__ = (Index(None, "split_id", "charged_at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), unique=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id))
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    extra_slot_id: Mapped[int | None] = mapped_column(ForeignKey(ExtraSlot.id), index=True)
    """With one, it is outside the rolling window."""
    charged_at: Mapped[datetime]
    refunded_at: Mapped[datetime | None]


class ChargedMember(Base):
    """Who was in the team at the time. The charge follows them to any other team."""

    __tablename__ = "charged_members"

    user_id: Mapped[int] = mapped_column(ForeignKey(User.id), primary_key=True)
    charge_id: Mapped[int] = mapped_column(ForeignKey(Charge.id), primary_key=True, index=True)
