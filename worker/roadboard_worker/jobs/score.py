"""The job that scores a submission."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from roadboard.tracks.registry import track_named
from roadboard_server.challenges.private_parts import part_of
from roadboard_server.challenges.truth_store import fetch_manifest, fetch_truth
from roadboard_server.jobs.leases import Claim
from roadboard_server.site import Site
from roadboard_server.submissions import results
from roadboard_server.submissions.evaluations import evaluation_of
from roadboard_worker.jobs.messages import STATISTICS_FILE, Checked, Invalid, Scored, ScoreRequest
from roadboard_worker.process.runner import ChildFailed, InChild

_WITHHELD: dict[str, Any] = {"warnings": [], "counts": {}}
"""From the result of a part. They name or count its frames, and warnings on all frames would follow both."""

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
        part, is_private = submission.split.private_part, evaluation.public_id is not None
    if submission.blob_key is None:  # It was cancelled a moment ago, or its file is no longer kept.
        return results.record_invalid(site, claim, [], None)
    revision = track_named(truth.track_name).metric_revision
    may_be_newer = is_first or is_private
    if revision < evaluation.metric_revision or (revision > evaluation.metric_revision and not may_be_newer):
        raise OtherRelease(
            f"This worker has metric revision {revision}, and the job {evaluation.metric_revision}."
        )
    _log.info(
        "Scoring", extra={"submission_id": submission.id, "job_id": claim.job_id, "attempt": claim.attempt}
    )
    with site.blobs.fetched(submission.blob_key, folder) as file:
        _require_intact(file, submission.sha256)
        labels = fetch_truth(site.blobs, truth)
        request = ScoreRequest(
            truth=labels.path,
            submission=file,
            resize=submission.resize,
            other_splits={split.name: fetch_manifest(site.blobs, split.truth).path for split in others},
            threads=site.settings.scoring_threads,
        )
        # Only a check of all frames may refuse a file. The faults of one part would tell which frames it has.
        needs_check = may_be_free or (part is not None and not is_private)
        if needs_check:
            if (checked := _check(site, claim, request, in_child)) is None:
                return None
            warnings = [] if part else checked.warnings
            if may_be_free and not results.record_check(site, claim, checked.info, warnings):
                return None
            request = replace(request, progress=(results.CHECKED_PROGRESS, 1))
        if part:
            request = replace(request, part=part_of(labels, part, private=is_private))
        match in_child(request, Scored, Invalid):
            case Scored(result):
                result |= _WITHHELD if part else {}
                results.record_result(site, claim, result, folder / STATISTICS_FILE)
            case Invalid(problems) if may_be_free or part:  # The report might tell of the labels.
                raise ChildFailed(
                    "\n".join(["The scorer refused a file that had passed its check:", *problems])
                )
            case Invalid(problems, info):
                results.record_invalid(site, claim, problems, info)
    return None


def _check(site: Site, claim: Claim, request: ScoreRequest, in_child: InChild) -> Checked | None:
    """It reads no label, and ends a submission that fails."""
    checking = replace(request, only_checks=True, progress=(0, results.CHECKED_PROGRESS))
    match in_child(checking, Checked, Invalid):
        case Checked() as checked:
            return checked
        case Invalid(problems, info):
            results.record_invalid(site, claim, problems, info)
    return None


def _require_intact(file: Path, sha256: str) -> None:
    """Damage in the store must neither be blamed on the team nor, in a plain tar, change its score."""
    with file.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != sha256:
            raise ChildFailed("The stored file is not the one that was uploaded.")
