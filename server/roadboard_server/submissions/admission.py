"""What an upload must meet, before its first byte and after its last, to become a queued submission."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.limits import readable_size
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import get_split, lock_challenge
from roadboard_server.challenges.schedule import require_open
from roadboard_server.rate_limits import RateLimit
from roadboard_server.refusals import Invalid, TooLarge
from roadboard_server.site import Site
from roadboard_server.submissions.details import EntryDetails, Visibility
from roadboard_server.submissions.evaluations import queue_first_evaluation
from roadboard_server.submissions.models import IS_LIVE, Submission, Upload
from roadboard_server.submissions.outcomes import delete_file_after_commit
from roadboard_server.submissions.quota import charge, require_slot
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import require_accepted_rules, require_good_standing, require_team
from roadboard_server.times import utc_now

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """What a request says about its file."""

    user: User
    slug: str
    split: str
    details: EntryDetails = field(default_factory=EntryDetails)
    declared_sha256: str | None = None
    declared_at: datetime | None = None


@dataclass(frozen=True)
class WholeFile:
    """In the blob store, at `blob_key(id)`."""

    id: str
    size: int
    sha256: str
    last_byte_at: datetime
    arrival: int


def new_id() -> str:
    return secrets.token_hex(10)


def blob_key(submission_id: str) -> str:
    return f"submissions/{submission_id}"


def upload_limit(site: Site, split: Split) -> int:
    return min(site.settings.max_upload_size, split.settings.max_upload_size or site.settings.max_upload_size)


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The file is over the upload limit of {readable_size(limit)}.")


def require_may_submit(site: Site, session: Session, user: User, split: Split, size: int) -> Team:
    """Refuses, before any byte is read, what `admit` would refuse. It reserves no slot."""
    now = utc_now()
    require_open(split, now)
    team = require_team(session, user, split.challenge)
    require_good_standing(team)
    require_accepted_rules(session, team)
    require_slot(session, user, split, now)
    require_size(size, upload_limit(site, split))
    site.require_disk_room(size)
    is_arriving = (Upload.team_id == team.id, Upload.split_id == split.id, ~Upload.is_settled)
    arriving = session.scalar(sa.select(sa.func.sum(Upload.size)).where(*is_arriving)) or 0
    _require_storage(site, session, team, split, size, arriving)
    return team


def permit_upload(site: Site, session: Session, entry: Entry, size: int) -> tuple[Split, Team]:
    lock_challenge(session, entry.slug)
    split = get_split(session, entry.slug, entry.split)
    team = require_may_submit(site, session, entry.user, split, size)
    uploads = RateLimit("uploads by your team", site.settings.uploads_per_hour, timedelta(hours=1))
    uploads.spend(session, str(team.id))
    return split, team


def admit(site: Site, session: Session, entry: Entry, file: WholeFile) -> None:
    """A refusal comes before any change. The caller should wake the scoring queue after the commit."""
    if entry.declared_sha256 not in (None, file.sha256):
        raise Invalid(f"The file that arrived has the SHA-256 {file.sha256}, and not the declared one.")
    lock_challenge(session, entry.slug)
    split = get_split(session, entry.slug, entry.split)
    require_open(split, file.last_byte_at, entry.declared_at)
    team = require_team(session, entry.user, split.challenge)
    require_good_standing(team)
    quota = require_slot(session, entry.user, split, file.last_byte_at)
    _require_storage(site, session, team, split, file.size, 0)
    submission = Submission(
        id=file.id,
        split=split,
        team=team,
        user_id=entry.user.id,
        submitted_at=file.last_byte_at,
        arrival=file.arrival,
        declared_at=entry.declared_at,
        blob_key=blob_key(file.id),
        size=file.size,
        sha256=file.sha256,
        is_candidate=entry.details.visibility is not Visibility.PRIVATE,
        **{key: getattr(entry.details, key) for key in EntryDetails.model_fields},
    )
    session.add(submission)
    session.flush()
    queue_first_evaluation(session, submission)
    charge(session, submission, team, quota)
    _make_room(site, session, team, split)
    sa.event.listen(
        session, "after_commit", lambda _: _log.info("Accepted", extra={"submission_id": file.id})
    )


def _require_storage(
    site: Site, session: Session, team: Team, split: Split, size: int, arriving: int
) -> None:
    kept = _stored(session, team, split, sa.and_(IS_LIVE, Submission.withdrawn_at.is_(None)))
    if sum(each.size for each in kept) + arriving + size > site.settings.team_storage_size:
        limit = readable_size(site.settings.team_storage_size)
        advice = " Unfinished uploads count, and can be discarded on the submit page." * bool(arriving)
        raise TooLarge(
            f"Your team's files would pass the storage limit of {limit} for this split. "
            f"Withdrawing an entry makes room.{advice}"
        )


def _make_room(site: Site, session: Session, team: Team, split: Split) -> None:
    stored = _stored(session, team, split, sa.true())
    excess = sum(each.size for each in stored) - site.settings.team_storage_size
    for submission in stored:
        if excess > 0 and (submission.withdrawn_at or submission.error):
            excess -= submission.size
            delete_file_after_commit(site, session, submission)


def _stored(
    session: Session, team: Team, split: Split, condition: sa.ColumnElement[bool]
) -> Sequence[Submission]:
    # By split, so that trying things out on one cannot shut a team out of another.
    theirs = sa.select(Submission).where(Submission.team_id == team.id, Submission.split_id == split.id)
    stored = theirs.where(Submission.blob_key.is_not(None), condition)
    return session.scalars(stored.order_by(Submission.arrival)).all()
