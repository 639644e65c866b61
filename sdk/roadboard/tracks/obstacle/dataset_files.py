"""Finds a road-obstacle data set's labels and images by their paths."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from roadboard.dataset.frames import FrameKey
from roadboard.dataset.images import FoundImage
from roadboard.dataset.truth import are_stills
from roadboard.errors import InvalidLabels
from roadboard.formats.archives import is_os_metadata
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.frame_matching import FrameNames
from roadboard.tracks.obstacle.layouts import LAYOUTS
from roadboard.util.paths import entries_under


def frame_files(sources: Sequence[Path], pattern: str) -> Iterator[tuple[FrameKey, Path]]:
    ending = re.compile(rf"/{pattern}$")
    for source in sources:
        # The whole path counts, so that a source may be any folder of the data set.
        for path in entries_under(Path(os.path.abspath(source))):  # noqa: PTH100  Links keep their names.
            if (match := ending.search(path.as_posix())) and not is_os_metadata(path.as_posix()):
                parts = [part for name, part in match.groupdict().items() if name.startswith("sequence")]
                yield ("_".join(parts), match["frame"]), path


def find_images(request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
    layout = LAYOUTS[request.format]
    # A model that was handed the labels as images would top the board.
    labels = {path.resolve() for _, path in frame_files(request.sources, layout.pattern)}
    found = {path.resolve(): key for key, path in frame_files(request.images, layout.image_pattern)}
    found = {path: key for path, key in found.items() if path not in labels}
    files = {path: key for path, key in found.items() if key in wanted}
    if are_stills(request.settings):  # As in labels/7.png and images/7.jpg.
        names, lacking = FrameNames(wanted, {}), set(wanted) - set(files.values())
        matches = {path: names.by_name_alone(key) for path, key in found.items()}
        files |= {path: key for path, key in matches.items() if key and key in lacking}
    if not files:
        raise InvalidLabels(
            "The labels are imported, but no image of their frames was found. "
            f'The format "{request.format}" has: {layout.image_example}'
        )
    return (FoundImage(key, path.read_bytes()) for path, key in files.items())
