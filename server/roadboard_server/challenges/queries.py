"""Finding challenges and splits. Someone else's draft is not found."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session, selectinload

from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.read_only import keep_if_archived
from roadboard_server.challenges.visibility import may_see
from roadboard_server.challenges.watching import tell_of_lock
from roadboard_server.database import PlainText, advisory_lock
from roadboard_server.errors import NotFound

_WITH_SPLITS = sa.select(Challenge).options(selectinload(Challenge.splits).joinedload(Split.challenge))


def all_challenges(session: Session) -> Sequence[Challenge]:
    found = session.scalars(_WITH_SPLITS.order_by(Challenge.id.desc())).all()
    return [challenge for challenge in found if may_see(session, challenge)]


def find_challenge(session: Session, slug: str) -> Challenge | None:
    challenge = holder_of_slug(session, slug)
    return challenge if challenge and may_see(session, challenge) else None


def holder_of_slug(session: Session, slug: str) -> Challenge | None:
    """In any letter case. A site may have older ones that differ only so, and then the spelling decides."""
    alike = _WITH_SPLITS.where(sa.func.lower(Challenge.slug, type_=PlainText) == slug.lower())
    return session.scalar(alike.order_by(Challenge.slug != slug, Challenge.id).limit(1))


def get_challenge(session: Session, slug: str) -> Challenge:
    """If it is archived, the transaction can no longer change it."""
    if challenge := find_challenge(session, slug):
        keep_if_archived(session, challenge)
        return challenge
    raise NotFound(f'There is no challenge "{slug}".')


def get_split(session: Session, slug: str, name: str) -> Split:
    """For its own pages and routes, which all need its track."""
    split = split_named(get_challenge(session, slug), name)
    require_installed(split.track)
    return split


def find_split(challenge: Challenge, name: str) -> Split | None:
    """In any letter case, like a challenge."""
    alike = [split for split in challenge.splits if split.name.lower() == name.lower()]
    return min(alike, key=lambda split: (split.name != name, split.id), default=None)


def split_named(challenge: Challenge, name: str) -> Split:
    if split := find_split(challenge, name):
        return split
    names = ", ".join(split.name for split in challenge.splits)
    raise NotFound(f'This challenge has no split "{name}". It has: {names or "none"}.')


def lock_challenge(session: Session, slug: str) -> None:
    """All changes to one challenge, its teams and its results take turns. Call it before reading them."""
    advisory_lock(session, f"challenge {slug.lower()}")
    tell_of_lock(session, slug)


def locked_challenge(session: Session, slug: str) -> Challenge:
    lock_challenge(session, slug)
    return get_challenge(session, slug)
