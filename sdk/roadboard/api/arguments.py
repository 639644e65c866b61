"""Turns what a caller passes into what the tracks take."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.truth import Truth
from roadboard.errors import RoadboardError
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.base import Track
from roadboard.tracks.registry import installed_tracks
from roadboard.util.parallel import Progress, default_jobs

StrPath = str | PathLike[str]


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


def read_options(
    reading_track: Track,
    resize: bool,
    jobs: int | None,
    progress: Progress,
    other_splits: Mapping[str, Collection[FrameKey]],
    whole_frames: Sequence[Frame] | None = None,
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
        whole_frames=whole_frames,
    )


def all_existing(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [existing(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def existing(path: StrPath) -> Path:
    if not Path(path).exists():
        raise RoadboardError(f"{path} does not exist.")
    return Path(path)


def require_writable(out: StrPath, inputs: Iterable[StrPath]) -> None:
    """Before the work, whose result would otherwise be lost."""
    path = Path(out)
    if path.is_dir() or not path.parent.is_dir():
        raise RoadboardError(f"{out} cannot be written. Name a new file in a folder that exists.")
    if any(path.resolve() == Path(each).resolve() for each in inputs):
        raise RoadboardError(f"{out} cannot be written, since it is one of the inputs. Name another file.")
