"""Writes a CameraSegmentationSubmission from arrays."""

import zlib
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from roadboard.errors import InvalidArrays
from roadboard.formats.png_encoder import encode_runs
from roadboard.formats.rle import Runs
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.shard_writer import ShardWriter
from roadboard.tracks.panoptic.classes import CAMERAS, CLASS_COUNT
from roadboard.tracks.panoptic.label_arrays import label_runs, one_number
from roadboard.tracks.panoptic.segments import IS_THING
from roadboard.v1.panoptic_pb2 import (
    CameraSegmentationFrame,
    CameraSegmentationLabel,
    CameraSegmentationSubmission,
)

_DIVISOR = (1 << 16) // CLASS_COUNT
"""The largest one with which every class fits 16 bits."""
_LOW_BITS = 31


class PanopticWriter(ShardWriter):
    """Writes a submission to the panoptic track in Waymo's format, one image at a time.

    Several processes can each write a file of their own. Submit those as one folder or archive.

    Args:
        path: The file to write. It gets this name only once the writer is closed.
        info: The method's name, its authors and so on.

    Raises:
        RoadboardError: The file's folder does not exist, or `info` is too long.

    Example:
        >>> with roadboard.PanopticWriter("mine.binproto", roadboard.SubmissionInfo(method="Mine")) as writer:
        ...     writer.add(context, timestamp, "FRONT", classes, instances)
    """

    def __init__(self, path: str | PathLike[str], info: SubmissionInfo | None = None) -> None:
        field = CameraSegmentationSubmission.PREDICTED_SEGMENTATION_LABELS_FIELD_NUMBER
        super().__init__(Path(path), info or SubmissionInfo(), field)

    def add(
        self, context: str, timestamp: int, camera: int | str, classes: ArrayLike, instances: ArrayLike
    ) -> None:
        """Writes one camera image's prediction.

        The images may be NumPy arrays, or PyTorch tensors on any device. They may hold their integers as
        floats, if these are small enough for the type to be exact: below 256 in bfloat16.

        Args:
            context: The name of the Waymo context (the drive).
            timestamp: The frame's timestamp in microseconds.
            camera: Its number from 1 to 5, or its name, such as "FRONT".
            classes: A height-by-width image of Waymo's class ids.
            instances: An image of that size, with ids of up to 64 bits. An id is one object in all of
                a context's frames and cameras, in every writer. Classes without instances ignore it.

        Raises:
            InvalidArrays: The camera or a class is unknown, the images do not hold exact integers in one
                shape, the arguments are swapped, or the image has too many instances. It is a `ValueError`.
        """
        if not isinstance(context, str | bytes):
            raise InvalidArrays(
                f"`context` must be the name of one context, not of type {type(context).__name__}."
            )
        micros = one_number(timestamp, "timestamp")
        camera = camera if isinstance(camera, str) else one_number(camera, "camera")
        name = camera if isinstance(camera, str) else CAMERAS.get(camera)
        if name not in CAMERAS.values():
            raise InvalidArrays(
                f"The camera must be 1 to 5 or one of {', '.join(CAMERAS.values())}, not {camera!r}."
            )
        label, ids = encode_label(classes, instances)
        for local_id, instance in enumerate(ids, start=1):
            global_id, high_bits = split_id(instance)
            label.instance_id_to_global_id_mapping.add(
                local_instance_id=local_id, global_instance_id=global_id, id_high_bits=high_bits or None
            )
        self.write_frame(
            CameraSegmentationFrame(
                camera_segmentation_label=label,
                context_name=context,
                frame_timestamp_micros=micros,
                camera_name=name,
            )
        )


def split_id(instance: int) -> tuple[int, int]:
    """Its global id and its high bits. No two ids have both in common."""
    if -(1 << _LOW_BITS) <= instance < 1 << _LOW_BITS:
        return instance, 0
    high_bits = instance >> _LOW_BITS
    # Mixed in, so that ids such as `rank << 32 | n` differ for readers that see the global id alone.
    offset = zlib.crc32(high_bits.to_bytes(8, "little", signed=True))
    return (instance + offset) % (1 << _LOW_BITS), high_bits


def encode_label(classes: ArrayLike, instances: ArrayLike) -> tuple[CameraSegmentationLabel, list[int]]:
    """A label without its id mapping, and the instance id behind each local id from 1 on."""
    runs = label_runs(classes, instances)
    ids, local_ids = np.unique(runs.thing_ids, return_inverse=True)
    if len(ids) >= _DIVISOR:
        raise InvalidArrays(f"An image holds at most {_DIVISOR - 1:,} instances, not {len(ids):,}.")
    values = runs.classes * np.uint16(_DIVISOR)
    values[IS_THING[runs.classes]] += local_ids.astype(np.uint16) + np.uint16(1)
    png = encode_runs(Runs(runs.ends, values), runs.height, runs.width)
    return CameraSegmentationLabel(panoptic_label_divisor=_DIVISOR, panoptic_label=png), ids.tolist()
