"""The limit on a team's files in one split, those that are still arriving included."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.limits import readable_size
from roadboard_server.errors import TooLarge
from roadboard_server.site import Site
from roadboard_server.storage.base import STAGING_GRACE_SECONDS
from roadboard_server.submissions.files import delete_file_after_commit
from roadboard_server.submissions.models import IS_LIVE, Submission
from roadboard_server.submissions.upload_models import Reservation, Upload
from roadboard_server.times import utc_now


def arriving_size(session: Session, team_id: int, split_id: int, besides: str = "") -> int:
    """Of resumable uploads and of reservations, besides the one with that id."""
    uploads = sa.select(Upload.size).where(
        Upload.team_id == team_id, Upload.split_id == split_id, ~Upload.is_finalized
    )
    reservations = sa.select(Reservation.size).where(
        Reservation.team_id == team_id,
        Reservation.split_id == split_id,
        Reservation.expires_at > utc_now(),
        Reservation.id != besides,
    )
    return sum(session.scalars(uploads.union_all(reservations)))


def require_storage(
    site: Site, session: Session, team_id: int, split_id: int, size: int, arriving: int
) -> int:
    """Returns the most that `size` could have been."""
    kept = _stored(session, team_id, split_id, sa.and_(IS_LIVE, Submission.withdrawn_at.is_(None)))
    used = sum(each.size for each in kept if each.has_file_for_team)
    room = site.settings.team_storage_size - used - arriving
    if size > room:
        limit = readable_size(site.settings.team_storage_size)
        advice = " Unfinished uploads count, and resumable ones can be discarded on the submit page."
        raise TooLarge(
            f"Your team's files would pass the storage limit of {limit} for this split. "
            f"Withdrawing a submission makes room.{advice if arriving else ''}"
        )
    return room


def reserve(site: Site, session: Session, reservation: Reservation, needed: int, wanted: int) -> None:
    """Holds up to `wanted` bytes, for as long as a dead server's file would stay. Lock the challenge."""
    place = (reservation.team_id, reservation.split_id)
    room = require_storage(site, session, *place, needed, arriving_size(session, *place, reservation.id))
    reservation.size = min(wanted, room)
    life = timedelta(seconds=site.settings.upload_stall_seconds + STAGING_GRACE_SECONDS)
    reservation.expires_at = utc_now() + life
    session.merge(reservation)


def release(session: Session, reservation_id: str) -> None:
    session.execute(sa.delete(Reservation).where(Reservation.id == reservation_id))


def prune_reservations(session: Session) -> None:
    session.execute(sa.delete(Reservation).where(Reservation.expires_at <= utc_now()))


def make_room(site: Site, session: Session, team_id: int, split_id: int) -> None:
    """Deletes the oldest files of withdrawn and failed entries, until the rest are within the limit."""
    stored = [each for each in _stored(session, team_id, split_id, sa.true()) if each.has_file_for_team]
    excess = sum(each.size for each in stored) - site.settings.team_storage_size
    for submission in stored:
        if excess > 0 and (submission.withdrawn_at or submission.error):
            excess -= submission.size
            delete_file_after_commit(site, session, submission)


def _stored(
    session: Session, team_id: int, split_id: int, condition: sa.ColumnElement[bool]
) -> Sequence[Submission]:
    # By split, so that trying things out on one cannot shut a team out of another.
    theirs = sa.select(Submission).where(Submission.team_id == team_id, Submission.split_id == split_id)
    stored = theirs.where(Submission.blob_key.is_not(None), condition)
    return session.scalars(stored.order_by(Submission.arrival)).all()
