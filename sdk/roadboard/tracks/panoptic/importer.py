"""Turns Waymo's labels into a prepared truth."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from roadboard.dataset.frames import Frame, FrameKey
from roadboard.dataset.truth import Truth, TruthWriter, writing_truth
from roadboard.errors import InvalidLabels, Problem
from roadboard.formats.png import Png, require_within_limits
from roadboard.formats.rle import Runs, runs_of
from roadboard.tracks.base import ImportRequest
from roadboard.tracks.panoptic.classes import CAMERAS, image_name
from roadboard.tracks.panoptic.segments import SegmentDecoder, label_png
from roadboard.tracks.panoptic.waymo_files import ImageLabel, read_labels
from roadboard.tracks.stq.records import one_camera, regions_of
from roadboard.util.parallel import parallel_for_each
from roadboard.util.problems import Problems

_SequenceKey = tuple[str, str]


def import_waymo(request: ImportRequest, track_name: str) -> Truth:
    request.selection.require_numbered_frames()
    with writing_truth(request.out) as writer:
        return _Import(request, writer).run(track_name)


class _Import:
    def __init__(self, request: ImportRequest, writer: TruthWriter) -> None:
        self._request = request
        self._writer = writer
        self._problems = Problems()
        self._sequence_of: dict[FrameKey, _SequenceKey] = {}
        self._cameras: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        self._tracks: dict[_SequenceKey, set[int]] = {}

    def run(self, track_name: str) -> Truth:
        parallel_for_each(self._wanted_images(), self._make_handler, self._request.jobs)
        self._check_selection()
        self._problems.refuse_labels()
        if not self._sequence_of:
            raise InvalidLabels("No panoptic labels were found. Only some of Waymo's segments have them.")

        keys = self._writer.keys()
        numbers = {key: n for n, key in enumerate(dict.fromkeys(self._sequence_of[key] for key in keys))}
        per_context = Counter(context for context, _ in numbers)
        index = {
            "sequences": [key[0] if per_context[key[0]] == 1 else "/".join(key) for key in numbers],
            "tracks": [sorted(self._tracks[key]) for key in numbers],
            "sequence_of_frame": [numbers[self._sequence_of[key]] for key in keys],
        }
        counts = {
            "Contexts": len(per_context),
            "Sequences": len(numbers),
            "Frames": len(self._cameras),
            "Frames without all five cameras": sum(
                len(seen) < len(CAMERAS) for seen in self._cameras.values()
            ),
            "Images": len(keys),
            "Tracks": sum(map(len, self._tracks.values())),
        }
        return self._writer.finish(track_name, {}, index, {name: f"{n:,}" for name, n in counts.items()})

    def _wanted_images(self) -> Iterator[ImageLabel]:
        for image in read_labels(self._request.sources, self._request.progress):
            key = _key(image)
            sequence = (image.context, image.label.sequence_id)
            if not all(isinstance(name, str) for name in sequence) or image.camera not in CAMERAS:
                self._problems.add("Labels without a readable context or camera", f"{key[0]!r},{key[1]}")
            elif not self._request.selection.wants([image.context, "/".join(sequence)], str(image.timestamp)):
                continue
            elif key in self._sequence_of:
                self._problems.add("Images that are labelled twice", ",".join(key))
            else:
                self._sequence_of[key] = sequence
                self._cameras[image.context, str(image.timestamp)].add(image.camera)
                self._tracks.setdefault(sequence, set())
                yield image

    def _make_handler(self) -> Callable[[ImageLabel], None]:
        decoder = SegmentDecoder()
        # A camera's coverage is mostly the same in all frames of a context.
        coverage_runs = functools.lru_cache(len(CAMERAS))(_coverage_runs)

        def handle(image: ImageLabel) -> None:
            label, key = image.label, _key(image)
            try:
                png = label_png(label)
                require_within_limits(png.height, png.width)
                coverage = coverage_runs(label.num_cameras_covered, png.height, png.width)
                is_tracked = [entry.is_tracked for entry in label.instance_id_to_global_id_mapping]
                segments = decoder.decode(label, png)
                # An unmapped segment has position -1, which finds the False at the end.
                tracked = np.array([*is_tracked, False])[segments.mappings]
                regions = regions_of(segments, tracked, coverage, png.width)
            except Problem as problem:
                self._problems.add(problem.kind, ",".join(key), problem.detail)
                return
            self._tracks[self._sequence_of[key]].update(regions.tracks())
            self._writer.add(Frame(*key, png.height, png.width), regions.to_bytes())

        return handle

    def _check_selection(self) -> None:
        self._request.selection.report_unmatched(self._problems)
        for frame, cameras in self._cameras.items():
            lacking = [name for camera, name in CAMERAS.items() if camera not in cameras]
            if lacking and self._request.selection.names_frame(*frame):
                detail = f"no {', '.join(lacking)}"
                self._problems.add("Listed frames without all five labels", ",".join(frame), detail)


def _key(image: ImageLabel) -> FrameKey:
    return image.context, image_name(image.timestamp, image.camera)


def _coverage_runs(data: bytes, height: int, width: int) -> Runs:
    if not data:
        return one_camera(height, width)
    try:
        png = Png.parse(data)
        png.require_grey(8)
        if (png.height, png.width) != (height, width):
            raise Problem("its size differs from the label's")
        runs = runs_of(png.pixels())
        if not runs.values.all():
            raise Problem("a pixel is covered by 0 cameras")
    except Problem as problem:
        raise Problem("Labels with a bad num_cameras_covered", str(problem)) from None
    return runs
