"""Makes an image's regions in a canonical form.

The same labels give the same bytes, whatever divisor, local ids or PNG encoder they came with.
"""

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.rle import Runs
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import CROWD, NO_TRACK, TRACK_BITS, Segments

_MOST_REGIONS = 1 << 16


def one_camera(height: int, width: int) -> Runs:
    """The coverage of an image that no other camera overlaps."""
    return Runs(np.arange(1, height + 1, dtype=np.int32) * width, np.ones(height, np.uint16))


def regions_of(segments: Segments, tracked: NDArray[np.bool_] | bool, coverage: Runs, width: int) -> Regions:
    """A thing is crowd if its id is 0, or its segment is not `tracked`."""
    has_id = segments.tracks & 0xFFFFFFFF != 0
    tracks = np.where((segments.tracks == NO_TRACK) | (tracked & has_id), segments.tracks, CROWD)
    segment_codes = (segments.classes << TRACK_BITS | tracks - CROWD) << 8

    ends = np.sort(np.concatenate([segments.run_ends, coverage.ends]), kind="stable")
    ends = ends[np.append(ends[:-1] != ends[1:], True)]
    codes = segment_codes[segments.run_segments[np.searchsorted(segments.run_ends, ends)]]
    codes |= coverage.values[np.searchsorted(coverage.ends, ends)]
    is_last = np.append(codes[:-1] != codes[1:], True) | (ends % width == 0)
    ends, codes = ends[is_last], codes[is_last]

    distinct = np.unique(codes)
    if len(distinct) > _MOST_REGIONS:
        raise Problem(f"Labels with more than {_MOST_REGIONS:,} combinations of class, track and coverage")
    region_tracks = (distinct >> 8 & (1 << TRACK_BITS) - 1) + CROWD
    table = np.stack([distinct >> 8 + TRACK_BITS, region_tracks, distinct & 0xFF], axis=1)
    lengths = np.diff(ends, prepend=0).astype(np.uint16)
    return Regions(table, lengths, np.searchsorted(distinct, codes).astype(np.uint16))
