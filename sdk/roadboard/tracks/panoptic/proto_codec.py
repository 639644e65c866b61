"""Where the frames stand in a CameraSegmentationSubmission."""

import numpy as np

from roadboard import limits
from roadboard.dataset.frames import FrameKey
from roadboard.errors import Problem
from roadboard.formats import protobuf_wire
from roadboard.formats.work_budget import Spend
from roadboard.submission.shard_reader import FIELDS, ShardFormat
from roadboard.tracks.panoptic.classes import image_name
from roadboard.tracks.panoptic.field_counts import count_fields
from roadboard.v1.panoptic_pb2 import CameraSegmentationFrame, CameraSegmentationSubmission

_FIELDS_PER_STEP = 16
_ENTRIES_PER_STEP = 4


def _frame_key(frame: CameraSegmentationFrame) -> FrameKey:
    # `str`, since proto2 hands over bytes where a string is not UTF-8.
    return str(frame.context_name), image_name(frame.frame_timestamp_micros, frame.camera_name)


def _vet_frame(data: bytes, spend: Spend) -> None:
    fields, entries, is_whole = count_fields(np.frombuffer(data, np.uint8))
    spend(fields // _FIELDS_PER_STEP, FIELDS)
    if entries > limits.ID_MAPPING_ENTRIES:
        raise Problem(f"Files with an id mapping over the limit of {limits.ID_MAPPING_ENTRIES:,} entries")
    if not is_whole:
        raise protobuf_wire.Malformed
    spend(entries // _ENTRIES_PER_STEP, "id mappings")


SHARD_FORMAT = ShardFormat(
    message_name="CameraSegmentationSubmission",
    accepted="a CameraSegmentationSubmission",
    frame_list_field=CameraSegmentationSubmission.PREDICTED_SEGMENTATION_LABELS_FIELD_NUMBER,
    frame_type=CameraSegmentationFrame,
    frame_key=_frame_key,
    frame_bytes_per_pixel=4,
    vet_frame=_vet_frame,
)
