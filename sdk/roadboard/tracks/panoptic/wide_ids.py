"""Reads the instance ids that do not fit the int32 of Waymo's format, whose rest is in a field of ours."""

import threading
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.panoptic.segments import MappedSegments
from roadboard.tracks.stq.segments import NO_TRACK, TRACK_BITS

_WIDE = 1 << TRACK_BITS - 1
"""Free in a track, since the classes of things are below 16."""
_CLASSLESS = 1 << 32


class WideIds:
    """Gives each wide id of a submission a track of its own. For any thread."""

    def __init__(self) -> None:
        self._owners: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._latecomers: dict[int, int] = {}
        self._lock = threading.Lock()

    def keep_apart(self, context: str, segments: MappedSegments) -> None:
        """Changes the segments' tracks in place."""
        if not any(segments.high_bits):
            return
        # An unmapped segment has position -1, which finds the 0 at the end.
        of_segments = np.array([*segments.high_bits, 0], np.int64)[segments.mappings]
        is_wide = (of_segments != 0) & (segments.tracks != NO_TRACK)
        pairs = zip(segments.tracks[is_wide].tolist(), of_segments[is_wide].tolist(), strict=True)
        with self._lock:
            segments.tracks[is_wide] = [self._track(context, *pair) for pair in pairs]

    def _track(self, context: str, track: int, high_bits: int) -> int:
        # Not simply numbered as they come, which would let the order of threads break ties in the diagnosis.
        if self._owners[context].setdefault(track, high_bits) == high_bits:
            return track | _WIDE
        return self._latecomers.setdefault(high_bits << TRACK_BITS | track, len(self._latecomers) + 1)


def clash_in_waymos_code(tracks: NDArray[np.int64]) -> bool:
    """Of a context's distinct tracks. Waymo's decoder puts global ids into an image of 16 bits."""
    if (tracks < _CLASSLESS).any():  # A latecomer, whose whole global id another has too.
        return True
    return len(np.unique(tracks & ~(_WIDE | 0xFFFF0000))) < len(tracks)
