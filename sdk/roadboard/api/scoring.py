"""Scores a submission."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roadboard.api.arguments import StrPath, existing, open_truth, read_options
from roadboard.dataset.frames import FrameKey
from roadboard.dataset.truth import Truth
from roadboard.plain_text import one_line
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result, Scores
from roadboard.util.parallel import Progress, no_progress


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
        >>> print(result.metrics["overall"], result.intervals["overall"])
    """
    truth = open_truth(truth)
    track = track_named(truth.track)
    options = read_options(track, resize, jobs, progress, other_splits or {}, truth.whole_frames)
    result = track.score(truth, existing(submission), options)
    return replace(result, truth_path=_named(truth.path), submission_path=_named(Path(submission)))


def _named(path: Path) -> str:
    """A path such as `.` gets its folder's name."""
    return one_line(path.resolve().name if path.name in ("", "..") else path.as_posix())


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
