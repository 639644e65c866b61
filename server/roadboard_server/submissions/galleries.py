"""The pictures of an evaluation. They have their own job, so that they neither delay nor fail a score.

Where the split has camera images, they are drawn twice. The sections with the images carry the images' hash,
and their files lie in a folder of that name. So a viewer's rights pick one of the two at each request.
"""

import functools
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.tracks.diagnostics import GallerySection
from roadboard_server.challenges.missing_tracks import track_or_stand_in
from roadboard_server.challenges.models import Split
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.jobs.models import Job, JobState
from roadboard_server.site import Site
from roadboard_server.storage.base import BlobStore
from roadboard_server.submissions.job_specs import DRAW
from roadboard_server.submissions.models import Evaluation, StoredGallery, Submission

_IMAGES = "images_hash"
_UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


@dataclass(frozen=True)
class Pictures:
    is_waiting: bool
    exhibits: list[GallerySection] | None
    """Null until they are drawn, and if they could not be."""
    has_images: bool = False
    """Whether they are drawn over camera images."""


def queue_drawing(session: Session, evaluation: Evaluation) -> None:
    if not track_or_stand_in(evaluation.truth.track_name).has_pictures:
        return
    owner = evaluation.job.owner
    [job] = DRAW.new_jobs(session, owner)
    session.add(StoredGallery(evaluation=evaluation, job=job))


def queue_redrawing(session: Session, split: Split) -> None:
    """Of the galleries that lack the split's camera images. Their other pictures stay in view meanwhile."""
    if split.images_hash is None:
        return
    found = (
        sa.select(StoredGallery, Job)
        .join(StoredGallery.job)
        .join(StoredGallery.evaluation)
        .join(Submission)
        .where(Submission.split_id == split.id, Submission.blob_key.is_not(None))
        .where(Evaluation.truth_id.in_([split.truth_id, split.next_truth_id]))
    )
    # Waiting jobs are locked too, so that no worker starts one before it can see the new images.
    locked = found.order_by(Job.id).with_for_update(of=Job).execution_options(populate_existing=True)
    for gallery, job in session.execute(locked).all():
        is_drawn = job.state is JobState.DONE and _folder_for(gallery, split.images_hash)
        if not is_drawn and job.state is not JobState.QUEUED:
            leases.retry(session, job)  # One that is running loses its claim, and starts again.


def evaluation_of(session: Session, job_id: int) -> Evaluation:
    return _gallery_of(session, job_id).evaluation


def record_gallery(
    site: Site, claim: Claim, sections: dict[str, list[dict[str, Any]]] | None, archive: Path | None
) -> None:
    """`sections` are by their folder in the archive. With None, there was no file to draw from."""
    key = f"pictures/{claim.job_id}-{claim.attempt}.zip"
    unused: str | None = key
    if archive:
        site.blobs.put_copy(archive, key)
    with site.db.write() as session:
        if job := leases.held_job(session, claim):
            if sections is not None:
                gallery = _gallery_of(session, job.id)
                unused, gallery.blob_key = gallery.blob_key, key
                gallery.exhibits = [
                    section | {_IMAGES: folder} for folder, own in sections.items() for section in own
                ]
            leases.end(session, job, JobState.DONE)
    if unused:
        site.blobs.delete(unused)


def pictures_of(session: Session, evaluation: Evaluation, images_hash: str | None) -> Pictures | None:
    """Over those images once they are drawn so, and otherwise without. None for a track that draws none."""
    if (gallery := session.get(StoredGallery, evaluation.id)) is None:
        return None
    folder = _folder_for(gallery, images_hash)
    sections = [
        GallerySection.from_json({key: value for key, value in section.items() if key != _IMAGES})
        for section in gallery.exhibits or ()
        if section.get(_IMAGES, "") == folder
    ]
    is_waiting = gallery.job.state in _UNFINISHED
    return Pictures(is_waiting, None if gallery.exhibits is None else sections, bool(folder))


def read_picture(
    blobs: BlobStore, session: Session, evaluation: Evaluation, name: str, images_hash: str | None
) -> bytes | None:
    gallery = session.get(StoredGallery, evaluation.id)
    if gallery is None or gallery.blob_key is None:
        return None
    folder = _folder_for(gallery, images_hash)
    with zipfile.ZipFile(io.BytesIO(_archive(blobs, gallery.blob_key))) as archive:
        paths = {path.rpartition("/")[::2]: path for path in archive.namelist()}
        return archive.read(paths[folder, name]) if (folder, name) in paths else None


def _folder_for(gallery: StoredGallery, images_hash: str | None) -> str:
    is_drawn = any(section.get(_IMAGES) == images_hash for section in gallery.exhibits or ())
    return images_hash if images_hash and is_drawn else ""


@functools.lru_cache(maxsize=3)
def _archive(blobs: BlobStore, key: str) -> bytes:
    """A page asks for dozens of pictures from one archive, which never changes."""
    return blobs.read(key)


def _gallery_of(session: Session, job_id: int) -> StoredGallery:
    return session.scalars(sa.select(StoredGallery).where(StoredGallery.job_id == job_id)).one()
