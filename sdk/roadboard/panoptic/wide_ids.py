"""Instance ids that do not fit the int32 of Waymo's format. Their rest goes in a field of ours."""

import threading
import zlib
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from roadboard.panoptic.classes import NO_TRACK
from roadboard.panoptic.segments import TRACK_BITS, Segments
from roadboard.v1.panoptic_pb2 import CameraSegmentationLabel

_LOW_BITS = 31
_WIDE = 1 << TRACK_BITS - 1
"""Free in a track, since the classes of things are below 16."""
_CLASSLESS = 1 << 32


def split_id(instance: int) -> tuple[int, int]:
    """Its global id and its high bits. No two ids have both in common."""
    if -(1 << _LOW_BITS) <= instance < 1 << _LOW_BITS:
        return instance, 0
    high_bits = instance >> _LOW_BITS
    # Mixed in, so that ids such as `rank << 32 | n` differ for readers that see the global id alone.
    offset = zlib.crc32(high_bits.to_bytes(8, "little", signed=True))
    return (instance + offset) % (1 << _LOW_BITS), high_bits


class WideIds:
    """Gives each wide id of a submission a track of its own. For any thread."""

    def __init__(self) -> None:
        self._owners: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._latecomers: dict[int, int] = {}
        self._lock = threading.Lock()

    def keep_apart(self, context: str, label: CameraSegmentationLabel, segments: Segments) -> None:
        """Changes the segments' tracks in place."""
        high_bits = [entry.id_high_bits for entry in label.instance_id_to_global_id_mapping]
        if not any(high_bits):
            return
        # An unmapped segment has position -1, which finds the 0 at the end.
        of_segments = np.array([*high_bits, 0], np.int64)[segments.mappings]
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
