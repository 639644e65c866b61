"""Merges the truth's runs with a prediction's, and measures where they meet."""

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.stq.segments import CROWD, NO_TRACK, TRACK_BITS
from roadboard.util.jit import kernel, u64

_Int64s = NDArray[np.int64]
_TABLE_CELLS = 1 << 20
"""Real images need about a thousand. Noise may need more, and then takes several passes."""


@kernel
def measure_overlap(
    regions: _Int64s,
    run_lengths: NDArray[np.uint16],
    run_regions: NDArray[np.uint16],
    predicted_ends: NDArray[np.int32],
    predicted_segments: NDArray[np.uint16],
    segment_classes: _Int64s,
    segment_tracks: _Int64s,
    track_numbers: _Int64s,
    first_group: int,
    unit: int,
    class_count: int,
) -> tuple[_Int64s, _Int64s, _Int64s]:
    """One image's confusion matrix, and areas by key, all in integers with `unit` for a whole pixel.

    A key is a group above a predicted track. Group `first_group` has the predicted tracks' whole areas.
    Group `first_group + 1 + n` has what lies on the sequence's true track `n`, predicted as a track or not.
    `track_numbers` has each region's `n`.
    """
    segment_count = len(segment_tracks)
    confusion = np.zeros((class_count, class_count), np.int64)
    segment_areas = np.zeros(segment_count, np.int64)
    most_pairs = min(len(regions) * segment_count, len(run_lengths) + len(predicted_ends))
    keys = np.empty(most_pairs + segment_count, np.int64)
    areas = np.empty(most_pairs + segment_count, np.int64)
    count = 0

    band = _TABLE_CELLS // segment_count
    for first in range(0, len(regions), band):
        shared = np.zeros((min(band, len(regions) - first) + 1, segment_count), np.int32)
        _count_shared_pixels(run_lengths, run_regions, predicted_ends, predicted_segments, first, shared)
        for row in range(len(shared) - 1):
            class_id, track, coverage = regions[first + row]
            weight = (unit + coverage // 2) // coverage
            group = first_group + 1 + track_numbers[first + row]
            for segment in range(segment_count):
                area = shared[row, segment] * weight
                confusion[class_id, segment_classes[segment]] += area
                if track != CROWD:
                    segment_areas[segment] += area
                if track > NO_TRACK and area:
                    keys[count], areas[count] = group << TRACK_BITS | segment_tracks[segment], area
                    count += 1

    for segment in range(segment_count):
        if segment_tracks[segment] != NO_TRACK:
            keys[count] = first_group << TRACK_BITS | segment_tracks[segment]
            areas[count] = segment_areas[segment]
            count += 1
    return confusion, keys[:count].copy(), areas[:count].copy()


@kernel
def _count_shared_pixels(
    run_lengths: NDArray[np.uint16],
    run_regions: NDArray[np.uint16],
    predicted_ends: NDArray[np.int32],
    predicted_segments: NDArray[np.uint16],
    first_region: int,
    shared: NDArray[np.int32],
) -> None:
    """`shared` has a row for each region from `first_region` on, and a last one for all other regions."""
    position = 0
    predicted = u64(0)
    for run in range(len(run_lengths)):
        row = min(u64(run_regions[run] - first_region), u64(len(shared) - 1))
        run_end = position + run_lengths[run]
        while predicted_ends[predicted] < run_end:
            shared[row, predicted_segments[predicted]] += predicted_ends[predicted] - position
            position = predicted_ends[predicted]
            predicted += u64(1)
        shared[row, predicted_segments[predicted]] += run_end - position
        position = run_end
        predicted += u64(predicted_ends[predicted] == run_end)
