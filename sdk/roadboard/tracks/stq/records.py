"""Makes an image's regions in a canonical form.

The same labels give the same bytes, whatever divisor, local ids or PNG encoder they came with.
"""

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.rle import Runs
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import CROWD, NO_TRACK, TRACK_BITS, Segments
from roadboard.util.jit import kernel

_MOST_REGIONS = 1 << 16


def one_camera(height: int, width: int) -> Runs:
    """The coverage of an image that no other camera overlaps."""
    return Runs(np.arange(1, height + 1, dtype=np.int32) * width, np.ones(height, np.uint16))


def regions_of(segments: Segments, tracked: NDArray[np.bool_] | bool, coverage: Runs, width: int) -> Regions:
    """A thing is crowd if its id is 0, or its segment is not `tracked`."""
    has_id = segments.tracks & 0xFFFFFFFF != 0
    tracks = np.where((segments.tracks == NO_TRACK) | (tracked & has_id), segments.tracks, CROWD)
    kinds, kind_of_segment = np.unique(segments.classes << TRACK_BITS | tracks - CROWD, return_inverse=True)
    is_used = np.zeros(len(kinds) << 8, np.bool_)
    runs = segments.run_ends, segments.run_segments
    cameras = coverage.ends, coverage.values.astype(np.uint8)
    lengths, codes = _merge_runs(*runs, kind_of_segment, *cameras, width, is_used)

    distinct = np.flatnonzero(is_used)
    if len(distinct) > _MOST_REGIONS:
        raise Problem(f"Labels with more than {_MOST_REGIONS:,} combinations of class, track and coverage")
    kinds = kinds[distinct >> 8]
    table = np.stack([kinds >> TRACK_BITS, (kinds & (1 << TRACK_BITS) - 1) + CROWD, distinct & 0xFF], axis=1)
    region_of_code = np.empty(len(is_used), np.uint16)
    region_of_code[distinct] = np.arange(len(distinct))
    return Regions(table, lengths, region_of_code.take(codes))


@kernel
def _merge_runs(
    ends: NDArray[np.int32],
    run_segments: NDArray[np.uint16],
    kind_of_segment: NDArray[np.int64],
    coverage_ends: NDArray[np.int32],
    cameras: NDArray[np.uint8],
    width: int,
    is_used: NDArray[np.bool_],
) -> tuple[NDArray[np.uint16], NDArray[np.int64]]:
    """The longest runs within rows that have one code, which is a kind above a byte of coverage."""
    room = len(ends) + len(coverage_ends)
    lengths, codes = np.empty(room, np.uint16), np.empty(room, np.int64)
    count = run = covered = position = 0
    while run < len(ends):
        end = min(ends[run], coverage_ends[covered])
        code = kind_of_segment[run_segments[run]] << 8 | cameras[covered]
        if position % width and code == codes[count - 1]:
            lengths[count - 1] += end - position
        else:
            lengths[count], codes[count], is_used[code] = end - position, code, True
            count += 1
        run += ends[run] == end
        covered += coverage_ends[covered] == end
        position = end
    return lengths[:count], codes[:count]
