"""A frame's prediction as the bytes that it adds to its track's submission file. Any thread may make them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from google.protobuf.message import Message

from roadboard.dataset.frames import Frame
from roadboard.errors import RoadboardError
from roadboard.formats.protobuf_wire import length_delimited
from roadboard.submission.shard_reader import FRAME_IN_LIST
from roadboard.tracks.obstacle.proto_codec import SHARD_FORMAT, encode_frame
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.panoptic.writer import encode_label, split_id
from roadboard.v1.panoptic_pb2 import CameraSegmentationFrame, CameraSegmentationSubmission
from roadboard_models.interface import ObstacleScores, Panoptic

_BAND_ROWS = 32
"""So few stay in the processor's cache."""


def _obstacle_bytes(frame: Frame, scores: ObstacleScores) -> bytes:
    """16 bits of even steps over the frame's own range. float16 would leave max softmax under 200 levels."""
    low, high = float(scores.min()), float(scores.max())
    if not math.isfinite(high - low):
        raise RoadboardError(f"The model gives NaN or infinity for {frame}. Its weights are unusable.")
    codes = np.empty(scores.shape, np.uint16)
    for top in range(0, len(scores), _BAND_ROWS):
        band = np.s_[top : top + _BAND_ROWS]
        codes[band] = np.rint((scores[band] - low) / ((high - low) or 1) * 65535)
    is_smaller = scores.shape != (frame.height, frame.width)
    message = encode_frame(*frame.key, ScoreMap(codes, low, high), resize=is_smaller)
    return _listed(SHARD_FORMAT.frame_list_field, message)


def _panoptic_bytes(frame: Frame, labels: Panoptic) -> bytes:
    timestamp, camera = frame.name.split(",")
    label, ids = encode_label(*labels)
    for number, (low, high) in enumerate(map(split_id, ids), start=1):
        label.instance_id_to_global_id_mapping.add(
            local_instance_id=number, global_instance_id=low, id_high_bits=high or None
        )
    message = CameraSegmentationFrame(
        camera_segmentation_label=label,
        context_name=frame.sequence,
        frame_timestamp_micros=int(timestamp),
        camera_name=camera,
    )
    return _listed(CameraSegmentationSubmission.PREDICTED_SEGMENTATION_LABELS_FIELD_NUMBER, message)


def _listed(field: int, frame: Message) -> bytes:
    return length_delimited(field, length_delimited(FRAME_IN_LIST, frame.SerializeToString()))


ENCODERS: dict[str, Callable[[Frame, Any], bytes]] = {
    "obstacle": _obstacle_bytes,
    "panoptic": _panoptic_bytes,
}
