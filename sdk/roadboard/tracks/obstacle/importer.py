"""Turns a road-obstacle data set's folders into a prepared truth."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import Truth, are_stills, writing_truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats.png import Png
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.obstacle.dataset_files import frame_files
from roadboard.tracks.obstacle.label_filtering import FilteredLabels, filter_labels
from roadboard.tracks.obstacle.layouts import LAYOUTS, Layout
from roadboard.tracks.obstacle.thresholds import json_number
from roadboard.util.parallel import parallel_for_each, reporting, stage
from roadboard.util.problems import Problems, printable

DEFAULT_WINDOW = 7
LONGEST_WINDOW = 10_000
_TOO_MANY_FOR_CHANCE = 100_000
"""Obstacle pixels. A few picked frames may be mostly obstacle."""


def import_obstacles(request: ImportRequest, track_name: str) -> Truth:
    layout, settings, problems = LAYOUTS[request.format], _settings(request.settings), Problems()
    sequences = _label_files(request, layout, problems)
    problems.refuse_labels()
    if not sequences:
        raise InvalidLabels(f'No label files were found. The format "{request.format}" has: {layout.example}')
    if layout.may_be_stills and len(sequences) == 1 and "stills" not in request.settings:
        raise InvalidLabels(
            f'All labels are in one folder, "{printable(next(iter(sequences)))}". Give --stills if they are '
            "unrelated images, or --video if they are the frames of one video, in the order of their names. "
            "In Python that is stills=True or stills=False."
        )
    totals: Counter[str] = Counter()
    with writing_truth(request.out) as writer:
        for frames in _read_sequences(sequences, request, layout, problems):
            totals["removed"] += sum(filtered.removed for filtered in frames.values())
            if layout.curated and not any(filtered.kept for filtered in frames.values()):
                totals["dropped"] += 1
                continue
            totals.update(sequences=1, frames=len(frames))
            for frame, filtered in frames.items():
                road, obstacle = filtered.labels.pixel_counts()
                totals.update(road=road, obstacle=obstacle, kept=filtered.kept)
                writer.add(frame, filtered.labels.to_bytes())
        problems.refuse_labels()
        for kind in ("obstacle", "road"):
            if not totals[kind]:
                removed = f" ({totals['removed']:,} obstacles were removed)" * bool(totals["removed"])
                raise InvalidLabels(f"The labels have no {kind} pixel{removed}. Are they of this data set?")
        # Other data sets' class ids, such as Cityscapes', are all valid values in the wider tables.
        if len(layout.obstacle) > 1 and totals["obstacle"] > max(totals["road"], _TOO_MANY_FOR_CHANCE):
            raise InvalidLabels("The labels have more obstacle than road. Are they of this data set?")
        return writer.finish(track_name, settings, {}, _summary(totals, layout, are_stills(settings)))


def _settings(given: Mapping[str, float]) -> dict[str, Any]:
    threshold, window = given.get("threshold"), given.get("window", DEFAULT_WINDOW)
    if threshold is not None and not abs(threshold) <= sys.float_info.max:
        raise InvalidLabels("The threshold must be a finite number.")
    settings = {"threshold": None if threshold is None else json_number(threshold)}
    if are_stills(given):
        if "window" in given:
            raise InvalidLabels("Stills have no video metrics, and so no window.")
        return settings | {"stills": True}
    if window not in range(1, LONGEST_WINDOW + 1):
        raise InvalidLabels(f"The window must be a whole number from 1 to {LONGEST_WINDOW:,}.")
    return settings | {"window": int(window)}


def _label_files(request: ImportRequest, layout: Layout, problems: Problems) -> dict[str, dict[str, Path]]:
    """By sequence and frame."""
    sequences: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    folders: dict[str, Path] = {}
    for (sequence, frame), path in frame_files(request.sources, layout.pattern):
        if not request.selection.wants([sequence], frame):
            continue
        if folders.setdefault(sequence, path.parent) != path.parent and not are_stills(request.settings):
            problems.add("Labels of a sequence that another folder has too", str(path), sequence)
        elif sequences[sequence].setdefault(frame, path) != path:
            problems.add("Frames that are labelled twice", str(path))
    request.selection.report_unmatched(problems)
    return sequences


def _read_sequences(
    sequences: Mapping[str, Mapping[str, Path]], request: ImportRequest, layout: Layout, problems: Problems
) -> Iterator[dict[Frame, FilteredLabels]]:
    total, done = sum(map(len, sequences.values())), 0
    frames: dict[Frame, FilteredLabels] = {}

    def read(key: tuple[str, str]) -> None:
        path = sequences[key[0]][key[1]]
        try:
            png = Png.parse(path.read_bytes())
            png.require_one_channel()
            frames[Frame(*key, png.height, png.width)] = filter_labels(png.pixels(), layout)
        except Problem as problem:
            problems.add(problem.kind, Path(*path.parts[-3:]).as_posix(), problem.detail)

    for sequence in sequences:
        frames = {}
        keys = [(sequence, name) for name in sequences[sequence]]
        progress = stage(request.progress, done / total, (done := done + len(keys)) / total)
        parallel_for_each(reporting(keys, progress), lambda: read, request.jobs)
        sizes = {f"{frame.width}x{frame.height}" for frame in frames}
        if len(sizes) > 1 and not are_stills(request.settings):
            kind = "Sequences whose frames differ in size, as only --stills may"
            problems.add(kind, sequence, ", ".join(sorted(sizes)))
        yield frames


def _summary(totals: Counter[str], layout: Layout, stills: bool) -> dict[str, str]:
    reason = "off the road" if layout.curated else f"under {layout.smallest_obstacle} pixels"
    share = totals["obstacle"] / (totals["obstacle"] + totals["road"])
    summary = {
        "Folders" if stills else "Sequences": f"{totals['sequences']:,}",
        "Stills" if stills else "Frames": f"{totals['frames']:,}",
        "Obstacle share": f"{share:.3%} of the pixels that are not void",
        "Obstacles": f"{totals['kept']:,}",
        "Obstacles removed": f"{totals['removed']:,} ({reason})" if totals["removed"] else "0",
    }
    return summary | (
        {"Sequences dropped, without obstacles": f"{totals['dropped']:,}"} if layout.curated else {}
    )
