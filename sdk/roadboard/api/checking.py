"""Validates a submission without the ground truth."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from roadboard.api.arguments import StrPath, existing, open_truth, read_options
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.truth import Truth
from roadboard.errors import InvalidLabels
from roadboard.formats.file_types import HEAD_BYTES, file_type
from roadboard.submission.reader import Receipt
from roadboard.tracks.panoptic import waymo_server
from roadboard.tracks.registry import track_named
from roadboard.util.parallel import Progress, no_progress

_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
"""White space, and byte-order marks in any encoding of JSON."""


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
            a saved file. Or one of Waymo's `2d_pvps_*_frames.txt`, to check a file for Waymo's own server.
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
    if isinstance(split, str | PathLike) and is_waymo_list(Path(split)):
        receipt = check(_waymo_list(Path(split)), submission, resize=resize, jobs=jobs, progress=progress)
        more = waymo_server.server_warnings(Path(submission), receipt.info)
        return replace(receipt, warnings=(*receipt.warnings, *more))
    if isinstance(split, str | PathLike) and Path(split).is_file():
        split = FrameList.from_json(Path(split).read_bytes(), split)
    if not isinstance(split, FrameList):
        truth = open_truth(split)
        split = FrameList(truth.track, truth.frames, settings=truth.settings)
    track = track_named(split.track)
    options = read_options(track, resize, jobs, progress, split.other_splits)
    return track.check(split.frames, existing(submission), options, split.settings)


def is_waymo_list(path: Path) -> bool:
    """Whether it is meant as one. A site's frame list is a JSON object, under any name."""
    if not path.is_file():
        return path.suffix == ".txt" and not path.exists()
    return path.suffix != ".json" and not _head(path).lstrip(_BEFORE_JSON).startswith(b"{")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _waymo_list(path: Path) -> FrameList:
    refusal = f"{path} is not a frame list as a split's page or Waymo offers it."
    if not path.exists():
        raise InvalidLabels(f"{path} does not exist.")
    if file_type(_head(path)) != "text":
        raise InvalidLabels(f"{refusal} It is not text. The frame list comes first, and then the submission.")
    try:
        return waymo_server.read_frame_list(path)
    except InvalidLabels as error:
        raise InvalidLabels(f"{refusal} {error}") from error
