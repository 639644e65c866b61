from datetime import datetime
from uuid import uuid4

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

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
    """Markdown."""
    is_automatic: Mapped[bool]
    posted_at: Mapped[datetime] = mapped_column(default=utc_now)
    corrected_at: Mapped[datetime | None]
    mailed_at: Mapped[datetime | None]
