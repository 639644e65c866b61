"""Uploads that can be cut off and go on. Every step can be repeated, by any process, after any crash."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.challenges.schedule import require_open
from roadboard_server.challenges.visibility import may_see
from roadboard_server.database import after_commit
from roadboard_server.errors import Conflict, Gone, NotFound, ServiceError
from roadboard_server.site import Site
from roadboard_server.submissions.arrivals import next_arrival
from roadboard_server.submissions.details import UploadDetails
from roadboard_server.submissions.files import blob_key, new_id
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import require_accepted_rules
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import (
    StoredFile,
    UploadRequest,
    admit,
    permit_upload,
    require_can_read,
)
from roadboard_server.uploads.partial_file import PartialFile

_UNKNOWN = "There is no such upload of yours. It may have expired, and does not count against your quota."
_LEFT_FOR_ITS_REQUEST = timedelta(minutes=1)

_log = logging.getLogger(__name__)


def partial_file(site: Site, upload: Upload) -> PartialFile:
    return PartialFile(site.blobs.spool / "uploads" / upload.id, upload.size)


def offset_of(site: Site, upload: Upload) -> int:
    """A file that is no longer there was whole, and has moved on."""
    length = partial_file(site, upload).length()
    return upload.size if length is None else length


def begin(site: Site, entry: UploadRequest, size: int, client_metadata: str) -> Upload:
    with site.db.write() as session:
        split, team = permit_upload(site, session, entry, size)
        upload = Upload(
            id=new_id(),
            split=split,
            team_id=team.id,
            user=session.get_one(User, entry.user.id),
            size=size,
            details=entry.details,
            client_metadata=client_metadata,
            declared_sha256=entry.declared_sha256,
            declared_at=entry.declared_at,
            expires_at=_new_expiry(site),
        )
        session.add(upload)
        partial_file(site, upload).create()
    return upload


def get_upload(session: Session, user: User, upload_id: str) -> Upload:
    upload = session.get(Upload, upload_id)
    if upload is None or upload.user_id != user.id or upload.expires_at <= utc_now():
        raise NotFound(_UNKNOWN)
    if not may_see(session, upload.split.challenge):
        raise NotFound(_UNKNOWN)
    return upload


def unfinished_uploads(session: Session, user: User, split: Split) -> Sequence[Upload]:
    is_theirs = (Upload.user_id == user.id, Upload.split_id == split.id, Upload.expires_at > utc_now())
    return session.scalars(
        sa.select(Upload).where(*is_theirs, ~Upload.is_finalized).order_by(Upload.id)
    ).all()


def keep_alive(site: Site, user: User, upload_id: str) -> Upload:
    """Before more bytes are taken. There is no use in them once the split has closed."""
    with site.db.write() as session:
        upload = _locked(session, get_upload(session, user, upload_id).id)
        if offset_of(site, upload) < upload.size:
            require_open(upload.split, utc_now(), upload.declared_at)
            require_accepted_rules(session, session.get_one(Team, upload.team_id))
        upload.expires_at = _new_expiry(site)
        return upload


def amend(
    site: Site, user: User, upload_id: str, details: UploadDetails | None, sha256: str | None
) -> Upload:
    with site.db.write() as session:
        upload = _locked(session, get_upload(session, user, upload_id).id)
        if upload.completed_at:
            raise Conflict("This upload is complete. Edit its submission instead.")
        if sha256 and upload.declared_sha256 not in (None, sha256):
            raise Conflict("This upload was declared with another SHA-256.")
        if sha256 and not upload.declared_sha256:
            require_open(upload.split, utc_now())
            upload.declared_sha256, upload.declared_at = sha256, utc_now()
        if details and not upload.details.resize:  # One that was accepted goes on if its track is missing.
            require_can_read(upload.split, details)
        upload.details = details or upload.details
        return upload


def finalize_upload(site: Site, upload: Upload, last_byte_at: datetime | None = None) -> Upload:
    """If all of its bytes are there, turns it into one submission or one refusal."""
    part = partial_file(site, upload)
    if upload.is_finalized or offset_of(site, upload) < upload.size:
        return upload
    if part.length() is None:
        site.require_store()  # Its folder may only have lost its mount.
    upload = _note(site, upload.id, last_byte_at or part.written_at() or utc_now(), None)
    if upload.sha256 is None:
        sha256 = None
        with suppress(Gone):  # Another request was quicker, and has noted it.
            sha256 = part.sha256()
        upload = _note(site, upload.id, utc_now(), sha256)
    site.require_store()
    with suppress(Gone), part.locked():
        if part.length() is not None:
            site.blobs.put(part.path, blob_key(upload.id))
    with site.db.write() as session:
        lock_challenge(session, upload.split.challenge.slug)
        upload = _locked(session, upload.id)
        if not upload.is_finalized:
            _admit(site, session, upload)
    if upload.refusal or upload.repeat_of:
        site.blobs.delete(blob_key(upload.id))
    return upload


def discard(site: Site, user: User, upload_id: str) -> None:
    with site.db.write() as session:
        upload = _locked(session, get_upload(session, user, upload_id).id)
        if upload.completed_at and not upload.refusal:
            raise Conflict("This upload is complete. Cancel its submission instead.")
        remove(site, session, upload)


def remove(site: Site, session: Session, upload: Upload) -> None:
    path = partial_file(site, upload).path
    session.delete(upload)
    after_commit(session, lambda: path.unlink(missing_ok=True))


def sweep_uploads(site: Site) -> None:
    """Finishes those whose last request died, and removes those that have expired."""
    with site.db.read() as session:
        unfinalized = session.scalars(sa.select(Upload).where(~Upload.is_finalized)).all()
    for upload in unfinalized:
        since = upload.completed_at or partial_file(site, upload).written_at()
        if since and since < utc_now() - _LEFT_FOR_ITS_REQUEST and offset_of(site, upload) == upload.size:
            _log.info("Finishing an upload whose last request died", extra={"submission_id": upload.id})
            finalize_upload(site, upload)
    with site.db.write() as session:
        is_over = sa.or_(Upload.is_finalized, Upload.completed_at.is_(None))
        expired = sa.select(Upload).where(Upload.expires_at <= utc_now(), is_over)
        for upload in session.scalars(expired.with_for_update(of=Upload, skip_locked=True)).all():
            remove(site, session, upload)


def _admit(site: Site, session: Session, upload: Upload) -> None:
    assert upload.completed_at is not None
    assert upload.arrival is not None
    split = upload.split
    entry = UploadRequest(
        upload.user,
        split.challenge.slug,
        split.name,
        upload.details,
        upload.declared_sha256,
        upload.declared_at,
    )
    try:
        if upload.sha256 is None:
            raise Gone("The upload's bytes were lost on our side. Send the file again.")
        file = StoredFile(upload.id, upload.size, upload.sha256, upload.completed_at, upload.arrival)
        if (submission_id := admit(site, session, entry, file)) != upload.id:
            upload.repeat_of = submission_id
    except ServiceError as refusal:
        upload.refusal, upload.refusal_status = str(refusal), int(refusal.status)
    upload.is_finalized, upload.expires_at = True, _new_expiry(site)


def _note(site: Site, upload_id: str, completed_at: datetime, sha256: str | None) -> Upload:
    with site.db.write() as session:
        upload = _locked(session, upload_id)
        upload.completed_at, upload.sha256 = upload.completed_at or completed_at, upload.sha256 or sha256
        upload.arrival = upload.arrival or next_arrival(session)
        return upload


def _locked(session: Session, upload_id: str) -> Upload:
    if upload := session.get(Upload, upload_id, with_for_update={"of": Upload}, populate_existing=True):
        return upload
    raise NotFound(_UNKNOWN)


def _new_expiry(site: Site) -> datetime:
    return utc_now() + timedelta(hours=site.settings.upload_expiry_hours)
