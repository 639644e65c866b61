"""The Python counterparts of the commands."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import FrameKey, FrameSelection
from roadboard.dataset.images import forget_images, record_images
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidLabels, RoadboardError
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.base import ImportRequest, Track
from roadboard.tracks.diagnostics import Gallery
from roadboard.tracks.registry import installed_tracks, track_named, track_of_format
from roadboard.tracks.result import Result, Scores
from roadboard.util.parallel import Progress, default_jobs, no_progress, stage

StrPath = str | PathLike[str]


def import_labels(
    format: str,
    sources: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    frames: StrPath | None = None,
    images: StrPath | Iterable[StrPath] = (),
    settings: Mapping[str, Any] | None = None,
    stills: bool | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Truth:
    """Prepares a data set's ground truth for scoring, as `roadboard import` does.

    Args:
        format: The data set's format, such as "waymo", "masks" or "sos". It decides the track.
        sources: One or more files or folders of labels. Folders are searched in depth.
        out: The folder to write. It must be new, empty, or earlier prepared ground truth.
        frames: A text file of `sequence,frame` or `sequence` lines. Only those are imported.
        images: Files or folders of camera images to copy too, for the reference models.
        settings: The track's settings by name, which are its options with `_` for `-`. The obstacle track
            has `threshold`, `window`, `min_sizes` (a pair), `values` (the option's text, or a mapping such
            as `{"obstacle": 2}`) and `skip_damaged`.
        stills: True for unrelated images, and False for video. A single folder of "masks" needs one of them.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Returns:
        The prepared ground truth.

    Raises:
        InvalidLabels: The format or a setting is unknown, or the labels or images cannot be imported.
        RoadboardError: A path does not exist.

    Example:
        >>> truth = roadboard.import_labels("sos", "labels", "prepared", settings={"threshold": 0.5})
    """
    track, own_format = track_of_format(format)
    known = {setting.name for setting in track.settings}
    given = {**(settings or {}), **({} if stills is None else {"stills": stills})}
    # A flag that is turned off asks for nothing: any format may be called video.
    settings = {name: value for name, value in given.items() if name in known or value is not False}
    for name in settings:
        if name not in known:
            raise InvalidLabels(f'The format "{format}" has no {name} setting.')
    paths, image_paths = _all_existing(sources), _all_existing(images)
    if image_paths and not track.has_images:
        raise InvalidLabels(f"The {track.name} track takes no camera images.")
    selection = FrameSelection() if frames is None else FrameSelection.read(existing(frames))
    jobs, label_share = jobs or default_jobs(), 0.3 if image_paths else 1
    request = ImportRequest(
        own_format,
        paths,
        Path(out),
        selection,
        jobs,
        stage(progress, 0, label_share),
        settings,
        image_paths,
    )
    truth = track.import_labels(request)
    forget_images(truth.path)
    if image_paths:
        found = track.find_images(request, {frame.key for frame in truth.frames})
        record_images(truth, found, jobs, stage(progress, label_share, 1), can_skip="skip_damaged" in known)
    return truth


def open_truth(truth: Truth | StrPath) -> Truth:
    """Opens prepared ground truth.

    Args:
        truth: A folder that `import_labels` or `roadboard import` wrote. A `Truth` is returned as it is.

    Raises:
        InvalidLabels: The folder is not prepared ground truth, or is damaged.

    Example:
        >>> len(roadboard.open_truth("prepared").frames)
    """
    return truth if isinstance(truth, Truth) else Truth(Path(truth))


def score(
    truth: Truth | StrPath,
    submission: StrPath,
    *,
    resize: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    other_splits: Mapping[str, Collection[FrameKey]] | None = None,
) -> Result:
    """Scores a submission against the ground truth, exactly as a site would.

    Args:
        truth: Prepared ground truth, or its folder.
        submission: A file, a folder, or a tar, tar.gz or zip.
        resize: The score maps cover the whole frame at another size, and are to be resized to it. A file that
            was packed with `resize` needs no option. A track that cannot resize refuses it.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.
        other_splits: Frames that the submission must not hold, as `frame.key`s by their split's name.

    Returns:
        The metrics in total and by sequence, with their intervals.

    Raises:
        InvalidSubmission: The submission is not valid. Its `problems` lists every fault.
        InvalidLabels: The ground truth cannot be read.
        RoadboardError: The submission does not exist, or the ground truth's track is not installed.

    Example:
        >>> result = roadboard.score("prepared", "predictions.zip")
        >>> print(result.metrics["auprc"], result.intervals["auprc"])
    """
    truth = open_truth(truth)
    track = track_named(truth.track)
    options = _read_options(track, resize, jobs, progress, other_splits or {})
    return track.score(truth, existing(submission), options)


def check(
    split: FrameList | Truth | StrPath,
    submission: StrPath,
    *,
    resize: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Receipt:
    """Validates a submission as `score` would, from the names and sizes of the split's frames alone.

    Args:
        split: Prepared ground truth, or its folder. Or a site's frame list, from `Client.frame_list` or as
            a saved file.
        submission: A file, a folder, or a tar, tar.gz or zip.
        resize: As for `score`.
        jobs: The number of threads. By default one per core, up to 4.
        progress: Called with the fraction done, from 0 to 1.

    Returns:
        What the submission holds, and any warnings.

    Raises:
        InvalidSubmission: The submission is not valid. Its `problems` lists every fault.
        InvalidLabels: `split` is neither prepared ground truth nor a frame list.
        RoadboardError: The submission does not exist, or the split's track is not installed.

    Example:
        >>> print(roadboard.check("frames.json", "predictions.zip").warnings)
    """
    if isinstance(split, str | PathLike) and Path(split).is_file():
        split = FrameList.from_json(Path(split).read_bytes(), split)
    if not isinstance(split, FrameList):
        truth = open_truth(split)
        split = FrameList(truth.track, truth.frames, settings=truth.settings)
    track = track_named(split.track)
    options = _read_options(track, resize, jobs, progress, split.other_splits)
    return track.check(split.frames, existing(submission), options, split.settings)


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
    options = _read_options(track, resize, jobs, progress, {})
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


def combine(result: Result, multiplicities: Sequence[int]) -> Scores:
    """Returns the metrics as if each sequence occurred a given number of times, without scoring again.

    Use it for the scores of a subset, or for a bootstrap of your own.

    Args:
        result: What `score` returned.
        multiplicities: A count for each of `result.sequences`, in their order. 0 leaves a sequence out.

    Raises:
        ValueError: A count is negative, or there is not one for each sequence.

    Example:
        >>> at_night = roadboard.combine(result, [int("night" in name) for name in result.sequences])
    """
    if len(multiplicities) != len(result.sequences) or min(multiplicities) < 0:
        raise ValueError(f"Give a count of 0 or more for each of the {len(result.sequences)} sequences.")
    return track_named(result.track).combine(result.statistics, multiplicities)


def _read_options(
    reading_track: Track,
    resize: bool,
    jobs: int | None,
    progress: Progress,
    other_splits: Mapping[str, Collection[FrameKey]],
) -> ReadOptions:
    if resize:
        reading_track.require_can_resize()
    tracks = list(reversed(installed_tracks().values()))  # Of two with one field number, the first is named.
    return ReadOptions(
        jobs or default_jobs(),
        progress,
        other_splits,
        track_of_file_type={
            kind: " or ".join(sorted(other.name for other in tracks if kind in other.file_types))
            for track in tracks
            for kind in track.file_types
        },
        track_of_field={track.frame_list_field: track.name for track in tracks if track.frame_list_field},
        resize=resize,
    )


def _all_existing(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [existing(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def existing(path: StrPath) -> Path:
    if not Path(path).exists():
        raise RoadboardError(f"{path} does not exist.")
    return Path(path)
