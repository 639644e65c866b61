"""The job that scores a submission."""

import hashlib
import logging
from pathlib import Path

from roadboard.info import SubmissionInfo
from roadboard_server.challenges.truths import stored_truth, whole_truth
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import outcomes
from roadboard_server.submissions.evaluations import evaluation_of
from roadboard_worker import scoring_child
from roadboard_worker.children import ChildFailed, InChild

_log = logging.getLogger(__name__)


def score(site: Site, claim: Claim, folder: Path, in_child: InChild) -> None:
    with site.db.read() as session:
        evaluation = evaluation_of(session, claim.job_id)
        submission, truth = evaluation.submission, evaluation.truth
        # Frames that have moved to another split since must not cost an old entry its rank.
        others = [] if submission.outcome else submission.split.challenge.splits
    if submission.blob_key is None:  # It was cancelled a moment ago, or its file is no longer kept.
        return outcomes.record_invalid(site, claim, [], None)
    _log.info(
        "Scoring", extra={"submission_id": submission.id, "job_id": claim.job_id, "attempt": claim.attempt}
    )
    request = {
        "truth": str(whole_truth(site.blobs, truth).path),
        "other_splits": {
            split.name: str(stored_truth(site.blobs, split.truth).path)
            for split in others
            if split.id != submission.split_id
        },
        "metric_revision": evaluation.metric_revision,
    }
    with site.blobs.fetched(submission.blob_key, folder) as file:
        _require_intact(file, submission.sha256)
        outcome = in_child(scoring_child.__name__, {**request, "submission": str(file)})
    if "result" in outcome:
        return outcomes.record_result(site, claim, outcome["result"], folder / scoring_child.STATISTICS)
    info = outcome["info"] and SubmissionInfo.from_json(outcome["info"])
    return outcomes.record_invalid(site, claim, outcome["problems"], info)


def _require_intact(file: Path, sha256: str) -> None:
    """Damage in the store must neither be blamed on the team nor, in a plain tar, change its score."""
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
            raise ChildFailed("The stored file is not the one that was uploaded.")
