"""Validates a submission without the ground truth."""

from os import PathLike
from pathlib import Path

from roadboard.api.arguments import StrPath, existing, open_truth, read_options
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.truth import Truth
from roadboard.submission.reader import Receipt
from roadboard.tracks.registry import track_named
from roadboard.util.parallel import Progress, no_progress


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
    options = read_options(track, resize, jobs, progress, split.other_splits)
    return track.check(split.frames, existing(submission), options, split.settings)
