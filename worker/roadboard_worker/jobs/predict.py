"""The job that runs a reference model. PyTorch is imported by its child process alone."""

import logging
import shutil
from pathlib import Path

from roadboard.dataset.truth import are_stills
from roadboard.model_catalog import FinishedRun, RunSettings
from roadboard_server.challenges.image_store import fetch_images
from roadboard_server.challenges.truth_store import fetch_manifest
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import baseline_runs
from roadboard_worker.jobs.messages import PredictRequest, Refused
from roadboard_worker.process.runner import InChild

_log = logging.getLogger(__name__)


def predict(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with site.db.read() as session:
        run = baseline_runs.run_of(session, claim.job_id)
        split = run.split
    assert split.images_hash is not None
    _log.info("Running %s", run.settings["model"], extra={"job_id": claim.job_id, "attempt": claim.attempt})
    truth = fetch_manifest(site.blobs, split.truth)
    request = PredictRequest(
        settings=RunSettings(**run.settings),
        method=run.method,
        images=fetch_images(site.blobs, split.images_hash).path,
        frames=truth.frames,
        stills=are_stills(truth.settings),
        weights_folder=site.settings.weights_dir or site.settings.data_dir / "weights",
        out=folder / "predictions",
        room=_room(site, folder),
    )
    match in_child(request, FinishedRun, Refused):
        case Refused(reason):
            baseline_runs.record_refusal(site, claim, reason)
        case FinishedRun() as finished:
            baseline_runs.record_predictions(site, claim, request.out, finished)


def _room(site: Site, folder: Path) -> int:
    """The file is written in the job's folder and copied to the store. Neither may crowd out the database."""
    places = (folder, site.blobs.spool)
    free = min(shutil.disk_usage(place).free for place in places) - site.settings.disk_reserve
    is_one_disk = len({place.stat().st_dev for place in places}) == 1
    return max(0, free // 2 if is_one_disk else free)
