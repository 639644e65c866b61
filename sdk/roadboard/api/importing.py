"""Prepares ground truth."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from roadboard.api.arguments import StrPath, all_existing, existing
from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.images import forget_images, record_images
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidLabels
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.registry import track_of_format
from roadboard.util.parallel import Progress, default_jobs, no_progress, stage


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
        images: Files or folders of camera images to copy too, for pictures and the reference models.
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
    paths, image_paths = all_existing(sources), all_existing(images)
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
