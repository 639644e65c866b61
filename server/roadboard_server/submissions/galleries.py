"""The pictures of an evaluation. They have their own job, so that they neither delay nor fail a score."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.tracks.diagnostics import GallerySection
from roadboard_server.challenges.missing_tracks import track_or_stand_in
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import JobState
from roadboard_server.site import Site
from roadboard_server.storage.base import BlobStore
from roadboard_server.submissions.job_specs import DRAW
from roadboard_server.submissions.models import Evaluation, StoredGallery


@dataclass(frozen=True)
class Pictures:
    is_waiting: bool
    exhibits: list[GallerySection] | None
    """Null until they are drawn, and if they could not be."""


def queue_drawing(session: Session, evaluation: Evaluation) -> None:
    if not track_or_stand_in(evaluation.truth.track_name).has_pictures:
        return
    owner = evaluation.job.owner
    [job] = DRAW.new_jobs(session, owner)
    session.add(StoredGallery(evaluation=evaluation, job=job))


def evaluation_of(session: Session, job_id: int) -> Evaluation:
    return _gallery_of(session, job_id).evaluation


def record_gallery(
    site: Site, claim: Claim, exhibits: list[dict[str, Any]] | None, archive: Path | None
) -> None:
    """With None, there was no file to draw from."""
    key = f"pictures/{claim.job_id}-{claim.attempt}.zip"
    if archive:
        site.blobs.put_copy(archive, key)
    with site.db.write() as session:
        if job := leases.held_job(session, claim):
            gallery = _gallery_of(session, job.id)
            gallery.exhibits, gallery.blob_key = exhibits, key if archive else None
            leases.end(session, job, JobState.DONE)
            return
    site.blobs.delete(key)


def pictures_of(session: Session, evaluation: Evaluation) -> Pictures | None:
    """None for a track that draws none."""
    if (gallery := session.get(StoredGallery, evaluation.id)) is None:
        return None
    exhibits = None if gallery.exhibits is None else list(map(GallerySection.from_json, gallery.exhibits))
    return Pictures(gallery.job.state in (JobState.QUEUED, JobState.RUNNING), exhibits)


def read_picture(blobs: BlobStore, session: Session, evaluation: Evaluation, name: str) -> bytes | None:
    gallery = session.get(StoredGallery, evaluation.id)
    if gallery is None or gallery.blob_key is None:
        return None
    with zipfile.ZipFile(io.BytesIO(blobs.read(gallery.blob_key))) as archive:
        return archive.read(name) if name in archive.namelist() else None


def _gallery_of(session: Session, job_id: int) -> StoredGallery:
    return session.scalars(sa.select(StoredGallery).where(StoredGallery.job_id == job_id)).one()
