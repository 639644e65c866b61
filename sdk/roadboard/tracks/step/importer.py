"""Turns labels in KITTI-STEP's encoding into prepared ground truth."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.truth import Truth, writing_truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats.png import Png, require_within_limits
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.step.channel_order import ChannelOrder
from roadboard.tracks.step.class_file import read_classes
from roadboard.tracks.step.classes import KITTI_STEP, Classes
from roadboard.tracks.step.dataset_files import label_files
from roadboard.tracks.step.segments import SegmentDecoder
from roadboard.tracks.stq.records import one_camera, regions_of
from roadboard.tracks.stq.segments import TRACK_BITS
from roadboard.util.parallel import parallel_for_each, reporting
from roadboard.util.problems import Problems, printable

_MOST_TRACKS = 1 << 62 - TRACK_BITS
"""The scorer numbers tracks and sequences in the bits above a track."""


def import_step(request: ImportRequest, track_name: str) -> Truth:
    given = request.settings.get("classes")
    classes = KITTI_STEP if given is None else read_classes(given)
    files, problems, order = label_files(request), Problems(), ChannelOrder()
    folders = _sequence_folders(files)
    tracks: dict[str, set[int]] = {sequence: set() for sequence in folders}
    present: set[int] = set()

    with writing_truth(request.out) as writer:
        first = next(iter(files))

        def make_handler() -> Callable[[FrameKey], None]:
            decoder = SegmentDecoder(classes)

            def handle(key: FrameKey) -> None:
                where, data = "/".join(files[key].parts[-3:]), files[key].read_bytes()
                try:
                    png = Png.parse(data)
                    require_within_limits(png.height, png.width)
                    segments = decoder.decode(png)
                    if key == first:
                        _require_colour(png)
                    regions = regions_of(segments, True, one_camera(png.height, png.width), png.width)
                except Problem as problem:
                    problems.add(problem.kind, where, problem.detail)
                    return
                order.look_at(where, segments)
                present.update(segments.classes.tolist())
                tracks[key[0]].update(regions.tracks())
                writer.add(Frame(*key, png.height, png.width), regions.to_bytes())

            return handle

        parallel_for_each(reporting(files, request.progress), make_handler, request.jobs)
        _refuse(problems or order.faults(), has_own_classes=given is not None)
        track_count = sum(map(len, tracks.values()))
        if track_count > _MOST_TRACKS:
            raise InvalidLabels(f"The labels have more than the limit of {_MOST_TRACKS:,} tracks.")
        sequences = [sequence for sequence, _ in writer.keys()]  # noqa: SIM118  It is no dict.
        numbers = {sequence: number for number, sequence in enumerate(dict.fromkeys(sequences))}
        index = {
            "tracks": [sorted(tracks[sequence]) for sequence in numbers],
            "sequence_of_frame": [numbers[sequence] for sequence in sequences],
        }
        counts = {"Frames": f"{len(files):,}", "Tracks": f"{track_count:,}"}
        summary = {"Sequences": _sequences_text(folders), **counts, **_class_summary(classes, present)}
        return writer.finish(track_name, classes.to_settings(), index, summary)


def _sequence_folders(files: Mapping[FrameKey, Path]) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    problems = Problems()
    for (sequence, _), path in files.items():
        if folders.setdefault(sequence, path.parent) != path.parent:
            problems.add("Labels of a sequence that another folder has too", str(path), sequence)
    problems.refuse_labels()
    return folders


def _require_colour(png: Png) -> None:
    """Class labels that are grey saved as RGB would pass, with one track for each class."""
    colours = png.colours()[..., :3]
    if (colours == colours[..., :1]).all() and colours.min() != colours.max():
        raise Problem("Labels that are grey, so that they hold classes but no ids")


def _refuse(problems: Problems, has_own_classes: bool) -> None:
    try:
        problems.refuse_labels()
    except InvalidLabels as refusal:
        if has_own_classes or "a class other than" not in str(refusal):
            raise
        raise InvalidLabels(
            f"{refusal}\nThose are KITTI-STEP's classes. Give others with --classes."
        ) from None


def _sequences_text(folders: Mapping[str, Path]) -> str:
    """It shows a download's train and val when both were taken."""
    parents = Counter(printable(folder.parent.name) for folder in folders.values())
    parts = ", ".join(f"{count:,} in {name}" for name, count in parents.items())
    return f"{len(folders):,}" + f" ({parts})" * (1 < len(parents) <= 3)


def _class_summary(classes: Classes, present: set[int]) -> dict[str, str]:
    """Labels of a data set with fewer classes are valid as KITTI-STEP's, and this shows the slip."""
    found = sum(number > 0 for number in present)
    return {"Classes in the labels": f"{found} of {len(classes.labelled)}"}
