"""From a label message to its segments: the distinct values of its image, each with a class and a track."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.png import Png
from roadboard.formats.work_budget import Spend, unmetered
from roadboard.tracks.panoptic.classes import CLASS_COUNT, THINGS
from roadboard.tracks.stq.png_to_rle import RunDecoder
from roadboard.tracks.stq.segments import NO_TRACK, Segments
from roadboard.util.jit import kernel
from roadboard.v1.panoptic_pb2 import CameraSegmentationLabel

_VALUE_COUNT = 1 << 16
IS_THING = np.isin(np.arange(CLASS_COUNT), THINGS)


@dataclass(slots=True)
class MappedSegments(Segments):
    mappings: NDArray[np.int64]
    """Each segment's position in the label's id mapping, or -1."""
    high_bits: list[int]
    """Of each entry of that mapping. `tracks` does not tell ids apart by them; `WideIds` does."""


def label_png(label: CameraSegmentationLabel, spend: Spend = unmetered) -> Png:
    png = Png.parse(label.panoptic_label, spend)
    png.require_grey(16)
    return png


class SegmentDecoder:
    """For one thread. A result lasts until the next call."""

    def __init__(self) -> None:
        self._runs = RunDecoder()
        self._lookup = np.full(_VALUE_COUNT, -1, np.int32)

    def decode(self, label: CameraSegmentationLabel, png: Png) -> MappedSegments:
        divisor = label.panoptic_label_divisor
        if divisor < 1:
            raise Problem("Labels whose panoptic_label_divisor is below 1", f"it is {divisor}")
        mapping = list(label.instance_id_to_global_id_mapping)
        local_ids = np.array([entry.local_instance_id for entry in mapping], np.int64)
        global_ids = np.array([entry.global_instance_id for entry in mapping], np.int64)
        ends, values = self._runs.decode(png)
        classes, tracks, mappings, highest_class = _number_segments(
            values, divisor, local_ids, global_ids, IS_THING, self._lookup
        )
        if highest_class >= CLASS_COUNT:
            kind = f"Labels with a class above {CLASS_COUNT - 1}"
            raise Problem(kind, f"class {highest_class} with divisor {divisor}")
        high_bits = [entry.id_high_bits for entry in mapping]
        return MappedSegments(ends, values, classes, tracks, mappings, high_bits)


@kernel
def _number_segments(
    values: NDArray[np.uint16],
    divisor: int,
    local_ids: NDArray[np.int64],
    global_ids: NDArray[np.int64],
    is_thing: NDArray[np.bool_],
    lookup: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], int]:
    """Replaces `values` by segment numbers. `lookup` is scratch that comes and goes filled with -1."""
    distinct = np.empty(min(len(values), len(lookup)), np.int64)
    count = 0
    for run in range(len(values)):
        value = values[run]
        if lookup[value] < 0:
            lookup[value] = count
            distinct[count] = value
            count += 1
        values[run] = lookup[value]
    for segment in range(count):
        lookup[distinct[segment]] = -1

    # As in Waymo's code, the last entry for a local id wins.
    for position, local_id in enumerate(local_ids):
        if 0 <= local_id < len(lookup):
            lookup[local_id] = position
    classes = np.empty(count, np.int64)
    tracks = np.empty(count, np.int64)
    mappings = np.empty(count, np.int64)
    highest_class = 0
    for segment in range(count):
        class_id, local_id = divmod(distinct[segment], divisor)
        position = lookup[local_id]
        global_id = local_id if position < 0 else global_ids[position]
        has_track = class_id < len(is_thing) and is_thing[class_id]
        classes[segment] = class_id
        tracks[segment] = class_id << 32 | global_id & 0xFFFFFFFF if has_track else NO_TRACK
        mappings[segment] = position
        highest_class = max(highest_class, class_id)
    for local_id in local_ids:
        if 0 <= local_id < len(lookup):
            lookup[local_id] = -1
    return classes, tracks, mappings, highest_class
