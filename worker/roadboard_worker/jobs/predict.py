"""The job that runs a reference model. PyTorch is imported by its child process alone."""

import logging
import shutil
from pathlib import Path

from roadboard.dataset.truth import are_stills
from roadboard.model_catalog import FinishedRun, RunSettings
from roadboard_server.challenges.image_store import fetch_images
from roadboard_server.challenges.truth_store import fetch_manifest
from roadboard_server.jobs import leases
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import baseline_runs
from roadboard_worker.jobs.messages import DeviceFound, DeviceRequest, PredictRequest, Refused
from roadboard_worker.jobs.run_folders import run_folder
from roadboard_worker.process.runner import ChildMetFullDisk, InChild

_log = logging.getLogger(__name__)


def predict(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with run_folder(site, claim) as lasting:
        out = lasting / "predictions"
        try:
            answer = _run(site, claim, out, in_child)
        except ChildMetFullDisk:
            out.unlink(missing_ok=True)  # The site needs the room more.
            raise
        if isinstance(answer, FinishedRun):
            baseline_runs.record_predictions(site, claim, out, answer)
        elif out.exists() and _spare(site, out) > 0:
            baseline_runs.record_halt(site, claim, answer.reason)
        else:
            baseline_runs.record_refusal(site, claim, answer.reason)


def _run(site: Site, claim: Claim, out: Path, in_child: InChild) -> FinishedRun | Refused:
    with site.db.read() as session:
        run = baseline_runs.run_of(session, claim.job_id)
        split = run.split
    assert split.images_hash is not None
    found = in_child(DeviceRequest(device=site.settings.model_device), DeviceFound, Refused)
    if isinstance(found, Refused):
        return found
    assert isinstance(found, DeviceFound)
    with site.db.write() as session:
        leases.name_device(session, claim, found.words)
    facts = {"job_id": claim.job_id, "attempt": claim.attempt}
    _log.info("Running %s on %s", run.settings["model"], found.words, extra=facts)
    truth = fetch_manifest(site.blobs, split.truth)
    request = PredictRequest(
        device=site.settings.model_device,
        settings=RunSettings(**run.settings),
        method=run.method,
        images=fetch_images(site.blobs, split.images_hash).path,
        frames=truth.frames,
        stills=are_stills(truth.settings),
        weights_folder=site.settings.weights_dir or site.settings.data_dir / "weights",
        out=out,
        room=_room(site, out),
    )
    answer = in_child(request, FinishedRun, Refused)
    assert isinstance(answer, FinishedRun | Refused)
    return answer


def _room(site: Site, out: Path) -> int:
    """The file is copied on its way to the store. Neither copy may crowd out the database."""
    written = out.stat().st_size if out.exists() else 0
    return max(0, (_spare(site, out) + written) // 2)


def _spare(site: Site, out: Path) -> int:
    return shutil.disk_usage(out.parent).free - site.settings.disk_reserve
