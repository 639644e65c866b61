"""A submission with sky above and road below. It loads no Numba, since a web server makes it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from roadboard.dataset.frames import Frame
from roadboard.formats.protobuf_wire import length_delimited
from roadboard.submission.samples import two_bands
from roadboard.submission.shard_reader import FRAME_IN_LIST
from roadboard.tracks.panoptic.classes import CLASS_NAMES
from roadboard.v1.panoptic_pb2 import (
    CameraSegmentationFrame,
    CameraSegmentationLabel,
    CameraSegmentationSubmission,
)

_DIVISOR = 1000
_SKY, _ROAD = (CLASS_NAMES.index(name) * _DIVISOR for name in ("sky", "road"))
_FRAME_LIST = CameraSegmentationSubmission.PREDICTED_SEGMENTATION_LABELS_FIELD_NUMBER


def sample_files(frames: Sequence[Frame]) -> Iterator[tuple[str, bytes]]:
    """A file for each context."""
    for number, (_, own) in enumerate(groupby(frames, lambda frame: frame.sequence)):
        listed = b"".join(length_delimited(FRAME_IN_LIST, _prediction(frame)) for frame in own)
        yield f"{number:04}.binproto", length_delimited(_FRAME_LIST, listed)


def _prediction(frame: Frame) -> bytes:
    timestamp, _, camera = frame.name.partition(",")
    png = two_bands(frame.height, frame.width, _SKY, _ROAD, np.uint16)
    prediction = CameraSegmentationFrame(
        camera_segmentation_label=CameraSegmentationLabel(
            panoptic_label_divisor=_DIVISOR, panoptic_label=png
        ),
        context_name=frame.sequence,
        frame_timestamp_micros=int(timestamp),
        camera_name=camera,
    )
    return bytes(prediction.SerializeToString())
