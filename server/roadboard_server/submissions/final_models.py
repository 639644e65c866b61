"""The tables of final submissions and final rankings."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard_server.challenges.models import Split
from roadboard_server.database import Base
from roadboard_server.submissions.models import Evaluation, Submission


class FinalChoice(Base):
    """A span of time in which a team wanted an entry as its final one. The closing may yet move into it."""

    __tablename__ = "final_choices"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), index=True)
    since: Mapped[datetime]
    until: Mapped[datetime | None]

    submission: Mapped[Submission] = relationship()


class PrivatePeriod(Base):
    """A span of time in which an entry was private or withdrawn. The closing may yet move into it."""

    __tablename__ = "withholdings"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), index=True)
    since: Mapped[datetime | None]
    """None if it was sent as private."""
    until: Mapped[datetime | None]


class FinalEntry(Base):
    """A line of a split's final ranking. An amendment changes its ranks and its award."""

    __tablename__ = "final_entries"

    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id), index=True)
    rank: Mapped[int | None]
    public_rank: Mapped[int | None]
    """Where the split has a private part: its rank among the same entries on the public part."""
    award: Mapped[str | None]
    own_award: Mapped[str | None]
    """Set by hand, so it stays whatever the rank. An empty one is none."""
    contacts: Mapped[list[str]]
    evaluation_id: Mapped[int] = mapped_column(ForeignKey(Evaluation.id))
    """The current one at finalizing. A running benchmark may rescore the submission later."""
    is_out: Mapped[bool] = mapped_column(default=False)
    """It is not in the ranking, because of a disqualification."""
    place: Mapped[int | None]
    public_place: Mapped[int | None]
    """Its two ranks if no line were out. They never change."""

    submission: Mapped[Submission] = relationship()


class Amendment(Base):
    """A change to a final ranking. It is public."""

    __tablename__ = "amendments"

    id: Mapped[int] = mapped_column(primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id), index=True)
    at: Mapped[datetime]
    note: Mapped[str]
    before: Mapped[dict[str, Any]]
    """The version that it ended: a `FinalStanding` by submission."""
