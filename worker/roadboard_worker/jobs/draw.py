"""The job that draws a scored submission's failures."""

from pathlib import Path

from roadboard_server.challenges.image_store import fetch_images
from roadboard_server.challenges.private_parts import part_of
from roadboard_server.challenges.truth_store import fetch_truth
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import galleries
from roadboard_worker.jobs.messages import PICTURES_FILE, Drawn, DrawRequest
from roadboard_worker.process.runner import InChild


def draw(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with site.db.read() as session:
        evaluation = galleries.evaluation_of(session, claim.job_id)
        submission, truth, details = evaluation.submission, evaluation.truth, evaluation.details
        images_hash, part = submission.split.images_hash, submission.split.private_part
    if submission.blob_key is None:
        return galleries.record_gallery(site, claim, None, None)
    with site.blobs.fetched(submission.blob_key, folder) as file:
        labels = fetch_truth(site.blobs, truth)
        request = DrawRequest(
            truth=labels.path,
            part=part_of(labels, part, private=False) if part else None,
            submission=file,
            resize=submission.resize,
            details=details or {},
            images=fetch_images(site.blobs, images_hash).path if images_hash else None,
            threads=site.settings.scoring_threads,
        )
        drawn = in_child(request, Drawn)
    return galleries.record_gallery(site, claim, drawn.sections, folder / PICTURES_FILE)
