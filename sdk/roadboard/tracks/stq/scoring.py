"""Gathers each sequence's statistics from a submission and the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.dataset.truth import Truth
from roadboard.submission.reader import ReadOptions, Receipt
from roadboard.tracks.result import Statistics
from roadboard.tracks.stq.area_accumulator import AreaAccumulator
from roadboard.tracks.stq.cameras import Cameras
from roadboard.tracks.stq.class_set import ClassSet
from roadboard.tracks.stq.diagnosis import Diagnosis
from roadboard.tracks.stq.overlap import measure_overlap
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import NO_TRACK, ReadPredictions, Segments, track_class
from roadboard.util.spill import SpillFile, new_spill_file

_Int64s = NDArray[np.int64]


def gather_statistics(
    truth: Truth,
    read: ReadPredictions,
    options: ReadOptions,
    classes: ClassSet,
    cameras: Cameras | None = None,
) -> tuple[Statistics, dict[str, Any], Receipt]:
    """With the result's details. Only with `cameras` can a pixel count for less than one."""
    index = truth.index
    with truth.reader() as reader, new_spill_file() as scratch:
        gatherer = StatisticsGatherer(
            truth.frames, index["sequence_of_frame"], index["tracks"], classes, cameras, scratch
        )
        receipt = read(
            options,
            lambda number, predicted: gatherer.add(
                number, Regions.from_bytes(reader.read(number)), predicted
            ),
        )
        return *gatherer.finish(), receipt


class StatisticsGatherer:
    """Takes images in any order and from any thread."""

    def __init__(
        self,
        frames: Sequence[Frame],
        sequence_of_frame: Sequence[int],
        tracks: Sequence[Sequence[int]],
        classes: ClassSet,
        cameras: Cameras | None,
        scratch: SpillFile,
    ) -> None:
        """`tracks` has each sequence's true tracks in ascending order."""
        self._sequence_of_frame, self._class_count = sequence_of_frame, len(classes.names)
        self._tracks = [np.array(keys, np.int64) for keys in tracks]
        # The tally has one group for each sequence, followed by one for each of its true tracks.
        self._first_groups = np.cumsum([0, *(1 + len(keys) for keys in tracks)]).tolist()
        self._units = _pixel_units(frames, sequence_of_frame) if cameras else [1] * len(tracks)
        self._diagnosis = Diagnosis(frames, sequence_of_frame, self._units, classes, cameras)
        self._accumulator = AreaAccumulator(scratch)

    def add(self, number: int, truth: Regions, predicted: Segments) -> None:
        sequence = self._sequence_of_frame[number]
        confusion, keys, areas = measure_overlap(
            *truth,
            predicted.run_ends,
            predicted.run_segments,
            predicted.classes,
            predicted.tracks,
            self._tracks[sequence].searchsorted(truth.table[:, 1]),
            self._first_groups[sequence],
            self._units[sequence],
            self._class_count,
        )
        self._accumulator.add(keys, areas)
        self._diagnosis.add(number, confusion, keys, areas, self._first_groups[sequence])

    def finish(self) -> tuple[Statistics, dict[str, Any]]:
        """With the result's details."""
        aq_sums, track_counts = _association_by_class(
            self._accumulator, self._tracks, self._first_groups[-1], self._class_count
        )
        statistics = {**self._diagnosis.class_statistics(), "aq_sums": aq_sums, "track_counts": track_counts}
        return statistics, self._diagnosis.details(self._tracks)


def _pixel_units(frames: Sequence[Frame], sequence_of_frame: Sequence[int]) -> list[int]:
    """For each sequence, the integer that stands for a whole pixel.

    Integer sums make the scores the same to the last bit in any order of frames. A multiple of 60 is
    exact for up to six cameras; it is as large as 64 bits allow, so that other counts are very near.
    """
    pixels = [0] * (max(sequence_of_frame) + 1)
    for frame, sequence in zip(frames, sequence_of_frame, strict=True):
        pixels[sequence] += frame.height * frame.width
    return [60 << 62 - (60 * count).bit_length() for count in pixels]


def _association_by_class(
    accumulator: AreaAccumulator, tracks: list[_Int64s], group_count: int, class_count: int
) -> tuple[NDArray[np.float64], _Int64s]:
    aq_sums = np.zeros((len(tracks), class_count))
    track_counts = np.zeros((len(tracks), class_count), np.int64)
    groups = accumulator.groups(group_count)
    for sequence, true_tracks in enumerate(tracks):
        predicted_tracks, predicted_areas = next(groups)
        for track in true_tracks.tolist():
            met_tracks, shared = next(groups)
            true_area = shared.sum()
            is_track = met_tracks != NO_TRACK
            shared = shared[is_track]
            unions = (
                predicted_areas[np.searchsorted(predicted_tracks, met_tracks[is_track])] - shared + true_area
            )
            # Sorted, so that the rounding does not depend on what the tracks are called.
            aq_sums[sequence, track_class(track)] += np.sort(shared / true_area * (shared / unions)).sum()
            track_counts[sequence, track_class(track)] += 1
    return aq_sums, track_counts
