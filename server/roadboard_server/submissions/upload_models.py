"""The tables of files that are on their way."""

from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.database import Base, ModelJson
from roadboard_server.submissions.details import UploadDetails
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team


class Upload(Base):
    """A resumable upload. Its submission, once there is one, has the same id."""

    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id))
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    size: Mapped[int] = mapped_column(BigInteger)
    details: Mapped[UploadDetails] = mapped_column(ModelJson(UploadDetails))
    client_metadata: Mapped[str]
    """tus's Upload-Metadata, as it was given."""
    declared_sha256: Mapped[str | None]
    declared_at: Mapped[datetime | None]
    expires_at: Mapped[datetime]
    completed_at: Mapped[datetime | None]
    arrival: Mapped[int | None]
    sha256: Mapped[str | None]
    is_finalized: Mapped[bool] = mapped_column("is_settled", default=False)
    """It has become a submission, or was refused."""
    refusal: Mapped[str | None]
    refusal_status: Mapped[int | None]
    repeat_of: Mapped[str | None] = mapped_column(ForeignKey(Submission.id))
    """The submission that had its bytes already, so that it made none."""

    split: Mapped[Split] = relationship(lazy="joined", innerjoin=True)
    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Reservation(Base):
    """The part of its team's storage that a plain upload holds while it arrives."""

    __tablename__ = "reservations"

    id: Mapped[str] = mapped_column(primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id, ondelete="CASCADE"))
    team_id: Mapped[int] = mapped_column(ForeignKey(Team.id), index=True)
    size: Mapped[int] = mapped_column(BigInteger)
    expires_at: Mapped[datetime]
    """In case its server dies."""
