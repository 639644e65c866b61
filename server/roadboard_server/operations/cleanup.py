"""Deletes files that nothing points at, and those that their organizers no longer keep."""

import logging
import re
from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.dataset.truth import MANIFEST, RECORDS
from roadboard_server.challenges.image_store import image_keys
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.challenges.truth_store import remove_unless_used
from roadboard_server.jobs.models import JobState
from roadboard_server.site import Site
from roadboard_server.storage.base import Blob
from roadboard_server.submissions.files import blob_key, delete_file_after_commit
from roadboard_server.submissions.models import Evaluation, StoredGallery, Submission
from roadboard_server.submissions.private_scores import submissions_with_private_job
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.times import utc_now

YOUNGEST_ORPHAN = timedelta(days=1)
"""A blob is written before the row that points at it."""

_OUR_KEYS = re.compile(
    r"submissions/[0-9a-f]{20}|statistics/\d+-\d+\.npz|pictures/\d+-\d+\.zip"
    r"|truth/[0-9a-f]{64}/(truth\.json|labels\.bin)|images/[0-9a-f]{64}/images\.(json|bin)"
)
_FILES_PER_ROUND = 100
_STILL_WANTED = (JobState.QUEUED, JobState.RUNNING, JobState.FAILED)

_log = logging.getLogger(__name__)


def referenced_keys(session: Session) -> set[str]:
    columns = (Submission.blob_key, Evaluation.statistics_key, StoredGallery.blob_key)
    keys = {key for column in columns for key in session.scalars(sa.select(column)) if key}
    keys |= {
        key for hash_ in session.scalars(sa.select(Split.images_hash)) if hash_ for key in image_keys(hash_)
    }
    versions = session.scalars(sa.select(TruthVersion))
    return keys | {f"{version.blob_folder}/{name}" for version in versions for name in (MANIFEST, RECORDS)}


def clean_up(site: Site, is_dry_run: bool) -> Iterator[Blob]:
    """Yields what it deletes. It touches nothing whose name we would not have given."""
    site.require_store()
    old = [
        blob
        for blob in site.blobs.listing()
        if _OUR_KEYS.fullmatch(blob.key) and blob.written_at < utc_now() - YOUNGEST_ORPHAN
    ]
    with site.db.read() as session:
        # Uploads first: one that becomes a submission in between is then seen at least once.
        kept = {blob_key(id_) for id_ in session.scalars(sa.select(Upload.id))} | referenced_keys(session)
    for blob in old:
        if blob.key not in kept and (is_dry_run or _delete(site, blob.key)):
            yield blob


def _delete(site: Site, key: str) -> bool:
    if key.startswith(("truth/", "images/")):
        return remove_unless_used(site, key)
    site.blobs.remove(key)
    return True


def expire_files(site: Site) -> None:
    with site.db.read() as session:
        splits = [split for split in session.scalars(sa.select(Split)) if split.settings.keep_files_days]
    for seen in splits:
        with site.db.write() as session:
            lock_challenge(session, seen.challenge.slug)
            split = session.get(Split, seen.id)
            if split is None or split.next_truth_id or not (days := split.settings.keep_files_days):
                continue
            has_file = (
                Submission.split_id == split.id,
                Submission.blob_key.is_not(None),
                Submission.outcome.is_not(None),
                Submission.id.not_in(submissions_with_private_job(split, *_STILL_WANTED)),
            )
            expired = sa.select(Submission).where(
                *has_file, Submission.submitted_at < utc_now() - timedelta(days=days)
            )
            for submission in session.scalars(expired.limit(_FILES_PER_ROUND)).all():
                delete_file_after_commit(site, session, submission)
                _log.info("The file is no longer kept", extra={"submission_id": submission.id})
