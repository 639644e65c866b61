from collections.abc import Sequence
from datetime import datetime
from uuid import uuid4

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, Session, backref, mapped_column, relationship

from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base
from roadboard_server.times import utc_now


class Announcement(Base):
    __tablename__ = "announcements"

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id, ondelete="CASCADE"), index=True)
    urn: Mapped[str] = mapped_column(default=lambda: uuid4().urn)
    """Its id in the feed, which must stay when the site moves."""
    text: Mapped[str]
    is_automatic: Mapped[bool]
    posted_at: Mapped[datetime] = mapped_column(default=utc_now)
    corrected_at: Mapped[datetime | None]
    mailed_at: Mapped[datetime | None]

    challenge: Mapped[Challenge] = relationship(
        backref=backref("announcements", lazy="dynamic", order_by="Announcement.id.desc()", viewonly=True)
    )
    """Pages read the newest few from `challenge.announcements`."""

    @property
    def headline(self) -> str:
        line = self.text.partition("\n")[0]
        return line if len(line) <= 80 else f"{line[:80].rsplit(' ', 1)[0]}…"

    @property
    def path(self) -> str:
        return f"/announcements/{self.challenge.slug}#announcement-{self.id}"

    @property
    def is_mail_ahead(self) -> bool:
        """Its mail waits for further changes."""
        return self.mailed_at is not None and self.mailed_at > utc_now()

    @property
    def updated_at(self) -> datetime:
        return self.corrected_at or self.posted_at


def announcements_of(
    session: Session, challenge: Challenge, count: int | None = None
) -> Sequence[Announcement]:
    """Newest first."""
    own = select(Announcement).where(Announcement.challenge_id == challenge.id)
    return session.scalars(own.order_by(Announcement.id.desc()).limit(count)).all()
