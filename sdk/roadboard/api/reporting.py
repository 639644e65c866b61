"""Shows where a submission fails."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadboard.api.arguments import StrPath, existing, open_truth, read_options
from roadboard.dataset.frames import FrameKey
from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.errors import RoadboardError
from roadboard.report.picture_folder import PictureFolder, safe_name
from roadboard.tracks.diagnostics import OVERVIEW, Gallery
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.util.parallel import Progress, no_progress, stage


def illustrate(
    truth: Truth | StrPath,
    submission: StrPath,
    details: Mapping[str, Any],
    *,
    resize: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Gallery:
    """Draws the frames where a submission fails most. The pictures show the ground truth, and its images.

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
    options = read_options(track, resize, jobs, progress, {}, truth.whole_frames)
    return track.illustrate(truth, existing(submission), details, options)


def save_pictures(
    truth: Truth | StrPath,
    submission: StrPath,
    result: Result,
    out: StrPath,
    *,
    all_frames: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[Path]:
    """Saves the pictures of where a submission fails, as files named SEQUENCE_FRAME_KIND.png.

    They replace the pictures that an earlier run saved in the folder. Other files stay.

    Args:
        truth: Prepared ground truth, or its folder. If it has camera images, the pictures show them.
        submission: The submission that was scored. It is read again.
        result: What `score` returned for it.
        out: The folder. It is made if need be.
        all_frames: Also save an overview of every frame, and not only of the worst.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Returns:
        The files, in order of name. There are none if no frame has a fault.

    Raises:
        RoadboardError: As `score`. Also if the track draws no such pictures, or the folder cannot take them.

    Example:
        >>> roadboard.save_pictures(truth, "predictions.zip", result, "pictures")
    """
    from roadboard.tracks.drawing.album import encode_png

    truth = open_truth(truth)
    folder = picture_folder(truth, submission, out, all_frames)
    share, saved = 0.1 if all_frames else 1, []
    gallery = _gallery_of(truth, submission, result, jobs, stage(progress, 0, share))
    with folder.replacing() as save:

        def save_picture(frame: FrameKey, kind: str, png: bytes) -> None:
            saved.append(save(f"{folder.stems[frame]}_{kind}.png", png))

        if not gallery.files:
            saved += [save(safe_name(name), png) for name, png in gallery.images.items()]
        for frame, kind, png in gallery.files:
            if not (all_frames and kind == OVERVIEW):
                save_picture(frame, kind, png())
        if all_frames:
            track, frames = track_named(truth.track), truth.frames
            track.draw_frames(
                truth,
                Path(submission),
                result.details,
                read_options(track, result.resize, jobs, stage(progress, share, 1), {}, truth.whole_frames),
                lambda number, pixels: save_picture(frames[number].key, OVERVIEW, encode_png(pixels)),
            )
    return sorted(saved)


def picture_folder(truth: Truth, submission: StrPath, out: StrPath, all_frames: bool) -> PictureFolder:
    """Raises RoadboardError for all that can be known before the submission is scored."""
    track = track_named(truth.track)
    if not track.has_pictures:
        raise RoadboardError(f"The {track.name} track draws no pictures.")
    if all_frames and not track.can_draw_frames:
        raise RoadboardError(f"The {track.name} track draws only the worst frames, and not all of them.")
    Images.beside(truth.path)
    return PictureFolder(Path(out), [frame.key for frame in truth.frames], existing(submission))


def _gallery_of(
    truth: Truth, submission: StrPath, result: Result, jobs: int | None, progress: Progress
) -> Gallery:
    if result.truth_hash != truth.hash:
        raise RoadboardError(f"The result was not scored against the ground truth in {truth.path}.")
    return illustrate(truth, submission, result.details, resize=result.resize, jobs=jobs, progress=progress)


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

    The file shows the ground truth and its camera images, so share it only with those who may see them.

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
    gallery = _gallery_of(truth, submission, result, jobs, progress)
    if Path(submission).is_file():
        with Path(submission).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    Path(out).write_text(offline_report(result, truth, gallery, sha256), "utf-8")
