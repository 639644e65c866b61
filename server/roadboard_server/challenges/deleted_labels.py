"""What the site remembers of a deleted challenge's ground truth: enough to know it again, and no labels."""

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from roadboard_server.accounts.models import User
from roadboard_server.challenges.fingerprints import Fingerprints, joined
from roadboard_server.challenges.models import Challenge, LabelUse
from roadboard_server.challenges.people_models import FormerOrganizer, Organizer
from roadboard_server.database import Base

_ORGANIZERS = sa.Table(
    "deleted_label_organizers",
    Base.metadata,
    sa.Column("use_id", sa.ForeignKey("deleted_label_uses.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("user_id", sa.ForeignKey(User.id, ondelete="CASCADE"), primary_key=True),
)


class DeletedLabelUse(Base):
    """A LabelUse that has outlived its challenge."""

    __tablename__ = "deleted_label_uses"

    id: Mapped[int] = mapped_column(primary_key=True)
    path: Mapped[str]
    fingerprints: Mapped[bytes]
    is_public: Mapped[bool]
    lost_scores: Mapped[int]

    organizers: Mapped[list[User]] = relationship(secondary=_ORGANIZERS)
    """All that the challenge ever had. They may have kept a copy."""


def remember_labels(session: Session, challenge: Challenge) -> None:
    """Of a challenge that is being deleted."""
    organizers = [
        user
        for role in (Organizer, FormerOrganizer)
        for user in session.scalars(sa.select(User).join(role).where(role.challenge_id == challenge.id))
    ]
    session.add_all(
        DeletedLabelUse(
            path=f"{challenge.slug}/{use.split_name}",
            fingerprints=use.truth.fingerprints or b"",
            is_public=use.is_public,
            lost_scores=use.lost_scores,
            organizers=list(set(organizers)),
        )
        for use in session.scalars(sa.select(LabelUse).where(LabelUse.challenge_id == challenge.id)).all()
    )


def deleted_uses(session: Session, *, is_public: bool) -> list[DeletedLabelUse]:
    found = sa.select(DeletedLabelUse).where(DeletedLabelUse.is_public == is_public)
    return list(session.scalars(found.order_by(DeletedLabelUse.id)))


def with_any_of(labels: Fingerprints, uses: list[DeletedLabelUse]) -> list[DeletedLabelUse]:
    return [use for use in uses if np.isin(joined([use.fingerprints]), labels).any()]
