"""Who runs which challenge."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.people_models import Organizer


def organized_ids(user: User) -> sa.Select[int]:
    return sa.select(Organizer.challenge_id).where(Organizer.user_id == user.id)


def organizes(session: Session, user: User | None, challenge: Challenge) -> bool:
    return user is not None and session.get(Organizer, (user.id, challenge.id)) is not None


def organizers_of(session: Session, challenge: Challenge) -> Sequence[User]:
    theirs = sa.select(User).join(Organizer).where(Organizer.challenge_id == challenge.id)
    return session.scalars(theirs.order_by(User.email)).all()


def challenges_of(session: Session, user: User) -> Sequence[Challenge]:
    theirs = sa.select(Challenge).where(Challenge.id.in_(organized_ids(user)))
    return session.scalars(theirs.order_by(Challenge.id.desc())).all()
