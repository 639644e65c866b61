"""A challenge's cover, and the pictures that its texts show.

They are few and small, so they are rows. They then commit, roll back and go with their challenge.
"""

import unicodedata
from collections.abc import Sequence
from urllib.parse import quote

import sqlalchemy as sa
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, Session, mapped_column

from roadboard_server.challenges.models import Challenge
from roadboard_server.database import Base
from roadboard_server.errors import NotFound

COVER = "cover"
"""The picture of this name is the cover."""


class Picture(Base):
    __tablename__ = "challenge_pictures"

    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id, ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str]
    """From the hash of the file that it was made of."""
    width: Mapped[int]
    height: Mapped[int]
    is_from_file: Mapped[bool]
    """The challenge file names it, so it goes when the file no longer does."""
    media_type: Mapped[str]
    small_media_type: Mapped[str]
    small_data: Mapped[bytes] = mapped_column(deferred=True)
    data: Mapped[bytes] = mapped_column(deferred=True)

    def path(self, challenge: Challenge) -> str:
        """It changes with the picture, so that browsers can keep it."""
        return f"/api/v1/challenges/{challenge.slug}/pictures/{quote(self.name)}?v={self.version}"

    @property
    def markdown(self) -> str:
        return f"![What it shows]({quote(self.name)})"


def plain_name(name: str) -> str:
    """macOS gives a file's name with its accents apart."""
    return unicodedata.normalize("NFC", name.strip())


def pictures_of(session: Session, challenge: Challenge) -> dict[str, Picture]:
    found = session.scalars(sa.select(Picture).where(Picture.challenge_id == challenge.id))
    return {picture.name: picture for picture in sorted(found, key=lambda picture: picture.name)}


def get_picture(session: Session, challenge: Challenge, name: str) -> Picture:
    if picture := session.get(Picture, (challenge.id, plain_name(name))):
        return picture
    raise NotFound(f'This challenge has no picture "{name}".')


def cover_paths(session: Session, challenges: Sequence[Challenge]) -> dict[int, str]:
    """By the challenge's id."""
    by_id = {challenge.id: challenge for challenge in challenges}
    covers = session.scalars(sa.select(Picture).where(Picture.name == COVER, Picture.challenge_id.in_(by_id)))
    return {cover.challenge_id: cover.path(by_id[cover.challenge_id]) for cover in covers}
