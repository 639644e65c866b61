"""Finds ground truth that has one file for each frame."""

from collections.abc import Collection, Iterable
from pathlib import Path

from roadboard.dataset.frames import FrameKey, FrameSelection, file_key
from roadboard.errors import InvalidLabels
from roadboard.formats.archives import is_os_metadata
from roadboard.util.paths import entries_under
from roadboard.util.problems import Problems


def find_frame_files(
    sources: Iterable[Path], selection: FrameSelection, suffixes: Collection[str]
) -> dict[FrameKey, Path]:
    """Returns the files named SEQUENCE/FRAME.SUFFIX at any depth, by (sequence, frame).

    Args:
        sources: The files or folders to search.
        selection: The lines of `--frames`. Only the frames that it picks are returned.
        suffixes: The files' endings in lower case, such as `[".npy"]`.

    Raises:
        InvalidLabels: There is no such file, a frame has two, or a line of `--frames` matches none.

    Example:
        >>> files = find_frame_files(request.sources, request.selection, [".png"])
    """
    found: dict[FrameKey, Path] = {}
    problems = Problems()
    for path in (path.absolute() for source in sources for path in entries_under(source)):
        if path.is_file() and path.suffix.lower() in suffixes and not is_os_metadata(path.as_posix()):
            sequence, frame = key = file_key(path.as_posix(), suffixes)
            if selection.wants([sequence], frame) and not found.setdefault(key, path).samefile(path):
                problems.add("Frames that are labelled twice", str(path))
    selection.report_unmatched(problems)
    problems.refuse_labels()
    if not found:
        raise InvalidLabels(
            f"No label files were found. They are named SEQUENCE/FRAME{' or '.join(suffixes)}."
        )
    return found
