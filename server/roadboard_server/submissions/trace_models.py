"""What is kept of a mailbox that no longer has its account."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base
from roadboard_server.submissions.quota_models import Charge
from roadboard_server.teams.models import Team


class Trace(Base):
    """A charge, a stay in a team or, with neither, that the mailbox's owner organized the challenge."""

    __tablename__ = "traces"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(index=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id, ondelete="CASCADE"))
    charge_id: Mapped[int | None] = mapped_column(ForeignKey(Charge.id, ondelete="CASCADE"), index=True)
    team_id: Mapped[int | None] = mapped_column(ForeignKey(Team.id, ondelete="CASCADE"), index=True)
    left_at: Mapped[datetime]
    is_bound: Mapped[bool] = mapped_column(default=False)
    """As a `FormerMember` is."""
    expires_at: Mapped[datetime]
