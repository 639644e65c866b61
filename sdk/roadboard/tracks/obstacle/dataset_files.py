"""Finds a road-obstacle data set's labels and images by their paths."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from roadboard.dataset.frames import FrameKey
from roadboard.dataset.images import FoundImage
from roadboard.errors import InvalidLabels
from roadboard.formats.archives import is_os_metadata
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.import_settings import chosen_layout
from roadboard.tracks.obstacle.layouts import LAYOUTS, Layout
from roadboard.util.paths import entries_under
from roadboard.util.problems import Problems, printable

_PREVIEW = re.compile(r"(?i)_colou?r(?=\.png$)")
_ARCHIVES = (".zip", ".tar", ".gz", ".tgz")


class FrameFile(NamedTuple):
    path: Path
    sequence: str
    full_sequence: str
    """With the half of ApolloScape that it is in. For other data sets it is `sequence`."""
    frame: str


def label_files(request: ImportRequest, layout: Layout) -> dict[FrameKey, FrameFile]:
    files = [
        file
        for file in _frame_files(_paths(request.sources), request.format, layout.pattern)
        if not _is_preview(file.path)
        # A data set of stills has no sequences, so a frame's name is enough.
        and request.selection.wants(
            [file.sequence, file.full_sequence, *[file.frame] * (file.sequence == request.format)], file.frame
        )
    ]
    halves = defaultdict(set)
    for file in files:
        halves[file.sequence].add(file.full_sequence)
    labels: dict[FrameKey, FrameFile] = {}
    folders: dict[str, Path] = {}
    problems = Problems()
    for file in files:
        sequence = file.full_sequence if len(halves[file.sequence]) > 1 else file.sequence
        if folders.setdefault(sequence, file.path.parent) != file.path.parent and not layout.stills:
            problems.add("Labels of a sequence that another folder has too", str(file.path), sequence)
        elif (first := labels.setdefault((sequence, file.frame), file).path) != file.path:
            problems.add("Frames that are labelled twice", str(file.path), f"and {first}")
    request.selection.report_unmatched(problems)
    if files or _has_labels(_paths(request.sources), request.format):
        problems.refuse_labels()
    if not files:
        raise InvalidLabels(
            f'No label files were found. The format "{request.format}" has: {layout.example}'
            + "".join(f"\n{line}" for line in source_advice(request))
        )
    return labels


def image_files(
    request: ImportRequest, layout: Layout, labels: Mapping[FrameKey, FrameFile]
) -> dict[FrameKey, list[Path]]:
    """Only of frames that have any."""
    # A model that was handed the labels as images would top the board.
    seen = {file.path.resolve() for file in _frame_files(_paths(request.sources), "", layout.pattern)}
    exact, by_sequence, by_name = defaultdict(list), defaultdict(list), defaultdict(list)
    forms = {_form(sequence) for sequence, _ in labels}
    for file in _frame_files(_paths(request.images), request.format, layout.image_pattern):
        if (path := file.path.resolve()) not in seen:
            seen.add(path)
            exact[file.full_sequence, file.frame].append(path)
            by_sequence[file.sequence, file.frame].append(path)
            # `sequence_021` is another sequence even if this split has only `sequence_001`.
            if layout.stills and _form(file.sequence) not in forms:
                by_name[file.frame].append(path)
    namesakes = Counter(frame for _, frame in labels)
    found = {
        key: exact[file.full_sequence, file.frame]
        or by_sequence[key]
        or by_name[file.frame] * (namesakes[file.frame] == 1)  # As in labels/7.png and images/7.jpg.
        for key, file in labels.items()
    }
    return {key: paths for key, paths in found.items() if paths}


def find_images(request: ImportRequest, wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
    layout = chosen_layout(request)
    labels = {key: file for key, file in label_files(request, layout).items() if key in wanted}
    if not (files := image_files(request, layout, labels)):
        raise InvalidLabels(f"The labels are imported, but {no_images(request)}")
    return (FoundImage(key, path.read_bytes()) for key, paths in files.items() for path in paths)


def no_images(request: ImportRequest) -> str:
    example = LAYOUTS[request.format].image_example
    return f'no image of their frames was found. The format "{request.format}" has: {example}'


def source_advice(request: ImportRequest) -> list[str]:
    """Sentences on what the sources seem to be, for a refusal."""
    paths = _paths(request.sources)
    has_own = _has_labels(paths, request.format)
    # A bare `FRAME.png` could be any data set's.
    named = [
        name
        for name, layout in LAYOUTS.items()
        if any(file.path.stem != file.frame for file in _frame_files(paths, name, layout.pattern))
    ]
    if named and (not has_own or LAYOUTS[request.format].is_generic):
        formats = " or ".join(f'"{name}"' for name in named)
        return [f"The sources have labels that are named as in the format {formats}."]
    if has_own:
        return []
    if archives := [path.name for path in paths if path.suffix.lower() in _ARCHIVES]:
        return [f"Unpack {printable(archives[0])} first."]
    if pngs := [path for path in paths if path.suffix.lower() == ".png"]:
        return [
            f"The sources have other PNGs, such as {printable(short_path(pngs[0]))}. "
            'The format "masks" takes labels of any name.'
        ]
    return []


def short_path(path: Path) -> str:
    return Path(*path.parts[-3:]).as_posix()


def _paths(sources: Sequence[Path]) -> list[Path]:
    # The whole path counts, so that a source may be any folder of the data set.
    absolute = (Path(os.path.abspath(source)) for source in sources)  # noqa: PTH100  Links keep their names.
    paths = (path for source in absolute for path in entries_under(source))
    return [path for path in paths if not is_os_metadata(path.as_posix()) and not path.is_dir()]


def _frame_files(paths: Sequence[Path], format: str, pattern: str) -> Iterator[FrameFile]:
    ending = re.compile(rf"/{pattern}$")
    for path in paths:
        if match := ending.search(path.as_posix()):
            parts = {name: part for name, part in match.groupdict().items() if name != "frame" and part}
            sequence = "_".join(part for name, part in parts.items() if name != "half")
            yield FrameFile(path, sequence or format, "_".join(parts.values()) or format, match["frame"])


def _has_labels(paths: Sequence[Path], format: str) -> bool:
    return any(_frame_files(paths, format, LAYOUTS[format].pattern))


def _is_preview(path: Path) -> bool:
    label = path.with_name(_PREVIEW.sub("", path.name))
    return label != path and label.exists()


def _form(sequence: str) -> str:
    return re.sub(r"[0-9]+", "0", sequence)
