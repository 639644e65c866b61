"""The child process that computes the intervals of stored scores."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import roadboard
from roadboard.dataset.truth import Truth
from roadboard.submission.reader import Receipt
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result, read_statistics
from roadboard.util.parallel import Progress
from roadboard_worker.jobs.messages import IntervalsRequest, NewIntervals
from roadboard_worker.process.child import serve


def handle(request: IntervalsRequest, folder: Path, progress: Progress) -> NewIntervals:
    truth = roadboard.open_truth(request.truth)
    result = _stored_result(truth, request)
    if request.submission:
        with suppress(roadboard.InvalidSubmission):  # This release may be stricter.
            again = roadboard.score(
                truth, request.submission, resize=request.resize, jobs=request.threads, progress=progress
            )
            if _scores_alike(again, result):
                result = replace(again, metrics=result.metrics)
    return NewIntervals(
        result.intervals,
        result.interval_note,
        {name: row.tolist() for name, row in result.deviations.items() if np.isfinite(row).all()},
        needs_file=bool(result.unknown_intervals),
    )


def _stored_result(truth: Truth, request: IntervalsRequest) -> Result:
    names, statistics = read_statistics(request.statistics)
    track, sequences = track_named(truth.track), {name: request.sequences[name] for name in names}
    metrics = {metric.name: request.metrics.get(metric.name) for metric in track.metrics}
    receipt = Receipt(roadboard.SubmissionInfo(), len(truth.frames), 0)
    return track.result(truth, receipt, statistics, metrics=metrics, sequences=sequences)


def _scores_alike(new: Result, old: Result) -> bool:
    """A final ranking keeps its scores after the metrics are corrected, and intervals must be of those."""
    return list(new.sequences) == list(old.sequences) and all(
        math.isclose(new.metrics[name] or 0, score or 0, abs_tol=1e-6) for name, score in old.metrics.items()
    )


if __name__ == "__main__":
    serve(handle)
