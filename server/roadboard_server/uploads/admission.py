"""What an upload must meet, before its first byte and after its last, to become a queued submission."""

import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from roadboard.errors import RoadboardError
from roadboard.limits import readable_size
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import get_challenge, get_split, lock_challenge, split_named
from roadboard_server.challenges.read_only import require_not_archived
from roadboard_server.challenges.schedule import require_open
from roadboard_server.database import after_commit
from roadboard_server.errors import Invalid, TooLarge
from roadboard_server.rate_limits import RateLimit
from roadboard_server.site import Site
from roadboard_server.submissions.details import UploadDetails
from roadboard_server.submissions.evaluations import queue_first_evaluation
from roadboard_server.submissions.files import blob_key
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.private_periods import record_private_period
from roadboard_server.submissions.quota import charge, require_slot
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import (
    require_accepted_rules,
    require_good_standing,
    require_team,
    team_of,
)
from roadboard_server.teams.upload_addresses import note_upload_address
from roadboard_server.times import utc_now
from roadboard_server.uploads.duplicates import entry_of_size, pointing_to, repeated_entry
from roadboard_server.uploads.storage_limit import arriving_size, make_room, require_storage

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UploadRequest:
    """What a request says about its file."""

    user: User
    slug: str
    split: str
    details: UploadDetails = field(default_factory=UploadDetails)
    declared_sha256: str | None = None
    declared_at: datetime | None = None
    address: str = ""
    """The network address that it comes from."""


@dataclass(frozen=True)
class StoredFile:
    """In the blob store, at `blob_key(id)`."""

    id: str
    size: int
    sha256: str
    last_byte_at: datetime
    arrival: int


def upload_limit(site: Site, split: Split) -> int:
    return min(site.settings.max_upload_size, split.settings.max_upload_size or site.settings.max_upload_size)


def require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The file is over the upload limit of {readable_size(limit)}.")


def require_can_read(split: Split, details: UploadDetails) -> None:
    if details.resize:
        try:
            split.track.require_can_resize()
        except RoadboardError as refusal:
            raise Invalid(str(refusal)) from None


def require_may_submit(
    site: Site,
    session: Session,
    user: User,
    split: Split,
    size: int,
    sha256: str | None = None,
    *,
    resize: bool = False,
    can_wait: bool = False,
) -> Team:
    """Refuses, before any byte is read, what `admit` would refuse. It reserves no slot.

    A file that repeats an entry needs none. With `can_wait`, one that only may do so gets to show it.
    """
    now, team = utc_now(), team_of(session, user, split.challenge)
    alike = None
    if team:
        alike = (
            repeated_entry(session, team, split, sha256, resize)
            if sha256
            else entry_of_size(session, team, split, size)
        )
    with pointing_to(alike):
        require_open(split, now)
    team = require_team(session, user, split.challenge)
    require_good_standing(team)
    require_accepted_rules(session, team)
    with pointing_to(alike):
        if not (alike and (sha256 or can_wait)):
            require_slot(session, user, split, now)
        require_size(size, upload_limit(site, split))
        site.require_disk_room(size)
        require_storage(site, session, team.id, split.id, size, arriving_size(session, team.id, split.id))
    return team


def permit_upload(
    site: Site, session: Session, entry: UploadRequest, size: int, *, can_wait: bool = False
) -> tuple[Split, Team]:
    lock_challenge(session, entry.slug)
    split = get_split(session, entry.slug, entry.split)
    require_can_read(split, entry.details)
    team = require_may_submit(
        site,
        session,
        entry.user,
        split,
        size,
        entry.declared_sha256,
        resize=entry.details.resize,
        can_wait=can_wait,
    )
    uploads = RateLimit("uploads by your team", site.settings.uploads_per_hour, timedelta(hours=1))
    uploads.spend(session, str(team.id))
    note_upload_address(site, session, team, entry.address)
    return split, team


def admit(site: Site, session: Session, entry: UploadRequest, file: StoredFile) -> str:
    """The id of the new submission, which is the file's, or of the earlier one that it repeats.

    A refusal comes before any change.
    """
    if entry.declared_sha256 not in (None, file.sha256):
        raise Invalid(f"The file that arrived has the SHA-256 {file.sha256}, and not the declared one.")
    lock_challenge(session, entry.slug)
    # Not `get_split`: a file that has arrived is queued even if its track has gone missing since.
    split = split_named(get_challenge(session, entry.slug), entry.split)
    require_not_archived(split.challenge)
    team = require_team(session, entry.user, split.challenge)
    if earlier := repeated_entry(session, team, split, file.sha256, entry.details.resize):
        earlier.method = (
            earlier.method or entry.details.method
        )  # It may have been about to fail for want of one.
        return earlier.id
    require_open(split, file.last_byte_at, entry.declared_at)
    require_good_standing(team)
    quota = require_slot(session, entry.user, split, file.last_byte_at)
    require_storage(site, session, team.id, split.id, file.size, 0)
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
        **{key: getattr(entry.details, key) for key in UploadDetails.model_fields},
    )
    session.add(submission)
    session.flush()
    record_private_period(session, submission, is_new=True)
    queue_first_evaluation(session, submission)
    charge(session, submission, team, quota)
    make_room(site, session, team.id, split.id)
    after_commit(session, lambda: _log.info("Accepted", extra={"submission_id": file.id}))
    return submission.id
