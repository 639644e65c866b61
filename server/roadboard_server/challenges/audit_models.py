from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from roadboard_server.challenges.models import AuditEvent, Split
from roadboard_server.database import Base


class AuditSubject(Base):
    """What an event concerns. The names are those of its time, and outlast the rows that they name."""

    __tablename__ = "audit_subjects"

    id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[int] = mapped_column(ForeignKey(AuditEvent.id, ondelete="CASCADE"), index=True)
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id", ondelete="SET NULL"), index=True)
    team_name: Mapped[str | None]
    split_id: Mapped[int | None] = mapped_column(ForeignKey(Split.id, ondelete="SET NULL"), index=True)
    split_name: Mapped[str | None]
    submission_id: Mapped[str | None] = mapped_column(
        ForeignKey("submissions.id", ondelete="SET NULL"), index=True
    )
    method: Mapped[str | None]
    mention: Mapped[str]
    """The part of the event's detail that stands for it, in whose place readers get its name and link."""
