"""Finds a data set's labels and camera images by their paths."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from roadboard.dataset.frames import FrameKey, file_key
from roadboard.dataset.images import IMAGE_SUFFIXES, FoundImage
from roadboard.dataset.source_files import find_frame_files
from roadboard.errors import InvalidLabels
from roadboard.formats.archives import is_os_metadata
from roadboard.tracks.base import ImportRequest
from roadboard.util.paths import entries_under

_LABEL_FOLDER = "panoptic_maps"
_MOTS_SEQUENCE = re.compile(r"/MOTS20-([0-9]{2})/img1/")


def label_files(request: ImportRequest) -> dict[FrameKey, Path]:
    """In a whole download, the camera images have the labels' names, so only `panoptic_maps` is read."""
    sources = [
        folder
        for source in request.sources
        for folder in [*source.glob(_LABEL_FOLDER), *source.glob(f"*/{_LABEL_FOLDER}")] or [source]
    ]
    return find_frame_files(sources, request.selection, [".png"])


def find_images(request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
    labels = label_files(request)
    # A model that was handed the labels as images would top the leaderboard.
    seen = {path.resolve() for path in labels.values()}
    found: defaultdict[FrameKey, list[Path]] = defaultdict(list)
    for path in (path.absolute() for source in request.images for path in entries_under(source)):
        key = file_key(_MOTS_SEQUENCE.sub(r"/00\1/", path.as_posix()), IMAGE_SUFFIXES)
        is_image = path.suffix.lower() in IMAGE_SUFFIXES and not is_os_metadata(path.as_posix())
        if is_image and key in wanted and _LABEL_FOLDER not in path.parts[-4:] and path.resolve() not in seen:
            seen.add(path.resolve())
            found[key].append(path)
    if not found:
        raise InvalidLabels(
            "The labels are imported, but no image of their frames was found. "
            "Images are named as their labels are: SEQUENCE/FRAME.png or .jpg."
        )
    for key, paths in found.items():
        # KITTI numbers its test sequences from 0000 again.
        for path in [path for path in paths if _is_test(path) == _is_test(labels[key])] or paths:
            yield FoundImage(key, path.read_bytes())


def _is_test(path: Path) -> bool:
    return not {"test", "testing"}.isdisjoint(path.parts[-4:-2])
