"""The job that gives new intervals to scores from an older release."""

from dataclasses import replace
from pathlib import Path

from roadboard_server.challenges.truth_store import fetch_manifest, fetch_truth
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import interval_updates
from roadboard_worker.jobs.messages import IntervalsRequest, NewIntervals
from roadboard_worker.process.runner import InChild


def update_intervals(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with site.db.read() as session:
        evaluation = interval_updates.evaluation_of(session, claim.job_id)
        submission, truth, sequences = evaluation.submission, evaluation.truth, evaluation.sequences
    assert evaluation.statistics_key
    with site.blobs.fetched(evaluation.statistics_key, folder) as statistics:
        request = IntervalsRequest(
            truth=fetch_manifest(site.blobs, truth).path,
            statistics=statistics,
            metrics=evaluation.metrics or {},
            sequences=sequences or {},
            resize=submission.resize,
            threads=site.settings.scoring_threads,
        )
        new = in_child(request, NewIntervals)
        if new.needs_file and submission.blob_key:
            (own := folder / "file").mkdir()
            with site.blobs.fetched(submission.blob_key, own) as file:
                request = replace(request, truth=fetch_truth(site.blobs, truth).path, submission=file)
                new = in_child(request, NewIntervals)
    interval_updates.record_intervals(site, claim, new.intervals, new.note, new.deviations)
