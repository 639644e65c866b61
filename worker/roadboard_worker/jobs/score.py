"""The job that scores a submission."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.registry import track_named
from roadboard_server.challenges.truth_store import fetch_manifest, fetch_truth
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import results
from roadboard_server.submissions.evaluations import evaluation_of
from roadboard_worker.jobs import score_child
from roadboard_worker.process.runner import ChildFailed, InChild

_log = logging.getLogger(__name__)


class OtherRelease(Exception):
    """This worker and the site are of different releases, as they are for a while during an upgrade."""


def score(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with site.db.read() as session:
        evaluation = evaluation_of(session, claim.job_id)
        submission, truth, is_first = (
            evaluation.submission,
            evaluation.truth,
            evaluation.submission.outcome is None,
        )
        # Frames that have moved to another split since must not cost an old entry its rank.
        others = [
            each for each in submission.split.challenge.splits if is_first and each is not submission.split
        ]
        may_be_free = is_first and submission.team_id is not None and not submission.split.labels_public
    if submission.blob_key is None:  # It was cancelled a moment ago, or its file is no longer kept.
        return results.record_invalid(site, claim, [], None)
    revision = track_named(truth.track_name).metric_revision
    if revision < evaluation.metric_revision or (revision > evaluation.metric_revision and not is_first):
        raise OtherRelease(
            f"This worker has metric revision {revision}, and the job {evaluation.metric_revision}."
        )
    _log.info(
        "Scoring", extra={"submission_id": submission.id, "job_id": claim.job_id, "attempt": claim.attempt}
    )
    with site.blobs.fetched(submission.blob_key, folder) as file:
        _require_intact(file, submission.sha256)
        request = {
            "truth": str(fetch_truth(site.blobs, truth).path),
            "submission": str(file),
            "other_splits": {
                split.name: str(fetch_manifest(site.blobs, split.truth).path) for split in others
            },
            "only_checks": False,
            "progress": (0, 1),
        }
        if may_be_free:
            checking = {"only_checks": True, "progress": (0, results.CHECKED_PROGRESS)}
            outcome = in_child(score_child.__name__, request | checking)
            if "problems" in outcome:
                return _record_invalid(site, claim, outcome)
            if not results.record_check(
                site, claim, SubmissionInfo.from_json(outcome["info"]), outcome["warnings"]
            ):
                return None
            request["progress"] = (results.CHECKED_PROGRESS, 1)
        outcome = in_child(score_child.__name__, request)
    if "result" in outcome:
        return results.record_result(site, claim, outcome["result"], folder / score_child.STATISTICS)
    if may_be_free:  # The report might tell of the labels.
        raise ChildFailed(
            "\n".join(["The scorer refused a file that had passed its check:", *outcome["problems"]])
        )
    return _record_invalid(site, claim, outcome)


def _record_invalid(site: Site, claim: Claim, outcome: dict[str, Any]) -> None:
    info = outcome["info"] and SubmissionInfo.from_json(outcome["info"])
    results.record_invalid(site, claim, outcome["problems"], info)


def _require_intact(file: Path, sha256: str) -> None:
    """Damage in the store must neither be blamed on the team nor, in a plain tar, change its score."""
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
            raise ChildFailed("The stored file is not the one that was uploaded.")
