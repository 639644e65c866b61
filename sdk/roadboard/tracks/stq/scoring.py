"""Gathers each sequence's statistics from a submission and the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from roadboard.util.spill import new_spill_file

_Int64s = NDArray[np.int64]


def gather_statistics(
    truth: Truth,
    read: ReadPredictions,
    options: ReadOptions,
    classes: ClassSet,
    cameras: Cameras | None = None,
) -> tuple[Statistics, dict[str, Any], Receipt]:
    """With the result's details. Only with `cameras` can a pixel count for less than one."""
    sequence_of_frame = truth.index["sequence_of_frame"]
    tracks = [np.array(keys, np.int64) for keys in truth.index["tracks"]]
    # The tally has one group for each sequence, followed by one for each of its true tracks.
    first_groups = np.cumsum([0, *(1 + len(keys) for keys in tracks)]).tolist()
    units, class_count = _pixel_units(truth) if cameras else [1] * len(tracks), len(classes.names)
    diagnosis = Diagnosis(truth.frames, sequence_of_frame, units, classes, cameras)

    with truth.reader() as reader, new_spill_file() as scratch:
        accumulator = AreaAccumulator(scratch)

        def take(number: int, predicted: Segments) -> None:
            sequence = sequence_of_frame[number]
            image_confusion, keys, areas = measure_overlap(
                *Regions.from_bytes(reader.read(number)),
                predicted.run_ends,
                predicted.run_segments,
                predicted.classes,
                predicted.tracks,
                tracks[sequence],
                first_groups[sequence],
                units[sequence],
                class_count,
            )
            accumulator.add(keys, areas)
            diagnosis.add(number, image_confusion, keys, areas, first_groups[sequence])

        receipt = read(options, take)
        aq_sums, track_counts = _association_by_class(accumulator, tracks, first_groups[-1], class_count)

    statistics = {**diagnosis.class_statistics(), "aq_sums": aq_sums, "track_counts": track_counts}
    return statistics, diagnosis.details(tracks), receipt


def _pixel_units(truth: Truth) -> list[int]:
    """For each sequence, the integer that stands for a whole pixel.

    Integer sums make the scores the same to the last bit in any order of frames. A multiple of 60 is
    exact for up to six cameras; it is as large as 64 bits allow, so that other counts are very near.
    """
    pixels = [0] * len(truth.index["sequences"])
    for frame, sequence in zip(truth.frames, truth.index["sequence_of_frame"], strict=True):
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
