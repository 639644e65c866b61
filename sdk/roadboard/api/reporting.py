"""Shows where a submission fails."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadboard.api.arguments import StrPath, existing, open_truth, read_options
from roadboard.dataset.truth import Truth
from roadboard.tracks.diagnostics import Gallery
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.util.parallel import Progress, no_progress


def illustrate(
    truth: Truth | StrPath,
    submission: StrPath,
    details: Mapping[str, Any],
    *,
    resize: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Gallery:
    """Draws the frames where a submission fails most. The pictures show the ground truth.

    Args:
        truth: Prepared ground truth, or its folder.
        submission: The submission that was scored. It is read again.
        details: The `details` of its `Result`.
        resize: As it was given to `score`.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Returns:
        Captions and legends in `exhibits`, and PNG files by name in `images`. Both are empty for a track
        that draws no pictures.

    Raises:
        RoadboardError: As `score`.

    Example:
        >>> gallery = roadboard.illustrate(truth, "predictions.zip", result.details)
        >>> for name, png in gallery.images.items():
        ...     Path(name).write_bytes(png)
    """
    truth = open_truth(truth)
    track = track_named(truth.track)
    options = read_options(track, resize, jobs, progress, {})
    return track.illustrate(truth, existing(submission), details, options)


def write_report(
    truth: Truth | StrPath,
    submission: StrPath,
    result: Result,
    out: StrPath,
    *,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """Writes a submission's scores, tables, curves and pictures as one offline HTML file.

    The file shows the ground truth, so share it only with those who may see that.

    Args:
        truth: Prepared ground truth, or its folder.
        submission: The submission that was scored. It is read again for the pictures.
        result: What `score` returned for it.
        out: The file to write.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Raises:
        RoadboardError: As `score`.

    Example:
        >>> roadboard.write_report(truth, "predictions.zip", result, "report.html")
    """
    from roadboard.report.rendering import offline_report

    truth, sha256 = open_truth(truth), None
    gallery = illustrate(
        truth, submission, result.details, resize=result.resize, jobs=jobs, progress=progress
    )
    if Path(submission).is_file():
        with Path(submission).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    Path(out).write_text(offline_report(result, truth, gallery, sha256), "utf-8")
