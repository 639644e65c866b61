"""Writes a CameraSegmentationSubmission from arrays."""

import zlib
from os import PathLike
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import ArrayLike

from roadboard.submission.info import SubmissionInfo
from roadboard.submission.shard_writer import ShardWriter
from roadboard.tracks.panoptic.classes import CAMERAS, CLASS_COUNT, THINGS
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

        Args:
            context: The name of the Waymo context (the drive).
            timestamp: The frame's timestamp in microseconds.
            camera: Its number from 1 to 5, or its name, such as "FRONT".
            classes: A height-by-width integer image of Waymo's class ids.
            instances: An integer image of that size, with ids of up to 64 bits. An id is one object in all of
                a context's frames and cameras, in every writer. Classes without instances ignore it.

        Raises:
            ValueError: The camera or a class is unknown, the images are not integers of one shape, or the
                image has too many instances.
        """
        name = CAMERAS.get(camera) if not isinstance(camera, str) else camera
        if name not in CAMERAS.values():
            raise ValueError(f"The camera must be 1 to 5 or one of {', '.join(CAMERAS.values())}.")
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
                frame_timestamp_micros=timestamp,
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
    classes, instances = np.asarray(classes), np.asarray(instances)
    # Waymo's own decoder gives images a last axis of length 1.
    classes, instances = (
        image[..., 0] if image.shape[2:] == (1,) else image for image in (classes, instances)
    )
    if classes.ndim != 2 or classes.shape != instances.shape or not classes.size:
        raise ValueError(
            f"Need two height-by-width images of one shape, not {classes.shape} and {instances.shape}."
        )
    if classes.dtype.kind not in "iu" or instances.dtype.kind not in "iu":
        raise ValueError(f"Need integer images, not {classes.dtype} and {instances.dtype}.")
    if classes.min() < 0 or classes.max() >= CLASS_COUNT:
        raise ValueError(f"Classes go from 0 to {CLASS_COUNT - 1}, not {classes.min()} to {classes.max()}.")
    is_thing = np.isin(np.arange(CLASS_COUNT), THINGS)[classes]
    ids, local_ids = np.unique(instances[is_thing], return_inverse=True)
    if len(ids) >= _DIVISOR:
        raise ValueError(f"An image holds at most {_DIVISOR - 1:,} instances, not {len(ids):,}.")
    pixels = classes.astype(np.uint16, order="C") * np.uint16(_DIVISOR)
    pixels[is_thing] += local_ids.astype(np.uint16) + np.uint16(1)
    png = bytes(imagecodecs.png_encode(pixels, filter=imagecodecs.PNG.FILTER.UP))
    return CameraSegmentationLabel(panoptic_label_divisor=_DIVISOR, panoptic_label=png), ids.tolist()
