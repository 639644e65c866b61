"""Score maps in an ObstacleSubmission. obstacle.proto describes the encoding."""

import sys
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats import plane_encoder, planes
from roadboard.formats.buffers import Allocate, fresh
from roadboard.formats.deflate import spend_on_inflating
from roadboard.formats.work_budget import Spend, unmetered
from roadboard.submission.shard_reader import ShardFormat
from roadboard.tracks.obstacle.map_sizes import Resizable, Size, map_size
from roadboard.tracks.obstacle.score_maps import (
    FLOAT64,
    LONG_DOUBLE,
    ScoreMap,
    require_range,
    require_real_type,
)
from roadboard.v1.obstacle_pb2 import ObstacleFrame, ObstacleSubmission

_DTYPES: dict[ObstacleFrame.Type, np.dtype[Any]] = {
    ObstacleFrame.FLOAT16: np.dtype(np.float16),
    ObstacleFrame.FLOAT32: np.dtype(np.float32),
    ObstacleFrame.UINT8: np.dtype(np.uint8),
    ObstacleFrame.UINT16: np.dtype(np.uint16),
    ObstacleFrame.FLOAT64: FLOAT64,
    ObstacleFrame.INT64: np.dtype(np.int64),
    ObstacleFrame.UINT64: np.dtype(np.uint64),
}
_TYPES = {dtype: number for number, dtype in _DTYPES.items()}
_DTYPES[ObstacleFrame.FLOAT64_STEPS] = np.dtype(np.uint8)
_DTYPES[ObstacleFrame.FLOAT80] = LONG_DOUBLE

LARGEST_STEP = sys.float_info.max / 2
"""So that the length of any range is finite."""

SHARD_FORMAT = ShardFormat(
    message_name="ObstacleSubmission",
    accepted="a .npy, .npz, HDF5, PNG or TIFF score map or an ObstacleSubmission",
    frame_list_field=ObstacleSubmission.SCORE_MAPS_FIELD_NUMBER,
    frame_type=ObstacleFrame,
    frame_key=lambda frame: (str(frame.sequence), str(frame.name)),
    frame_bytes_per_pixel=18,
    declares_resize=lambda frame: frame.resize,
)


def encode_frame(
    sequence: str, name: str, score_map: ScoreMap, *, resize: bool = False, allocate: Allocate = fresh
) -> ObstacleFrame:
    values = np.ascontiguousarray(score_map.values)
    bits = _bits(values)
    if values.itemsize > 8:  # Its last six bytes are padding, and hold whatever was in memory.
        bits = bits & np.tile(np.array([2**64 - 1, 2**16 - 1], np.uint64), values.shape[1])
    frame = ObstacleFrame(sequence=sequence, name=name, height=values.shape[0], width=values.shape[1])
    if resize:
        frame.resize = True
    frame.plane_type = ObstacleFrame.FLOAT80 if values.itemsize > 8 else _TYPES[values.dtype]
    frame.planes = plane_encoder.encode(bits, allocate)
    if values.dtype in (np.uint8, np.uint16) and not score_map.is_image:
        frame.low, frame.high = score_map.low, score_map.high
    return frame


def decode_frame(
    frame: ObstacleFrame, wanted: Size, spend: Spend = unmetered, allocate: Allocate = fresh
) -> ScoreMap:
    size = map_size((frame.height, frame.width), Resizable(*wanted) if frame.resize else wanted)
    kind = frame.type or frame.plane_type
    if kind not in _DTYPES:
        raise Problem("Score maps of an unknown type", "it may need a newer Roadboard")
    dtype = _DTYPES[kind]
    require_real_type(dtype)
    values = allocate("scores", size, dtype)
    try:
        if frame.type:
            _inflate_into(values, frame.scores, spend, allocate)
        else:
            planes.decode_into(_bits(values), frame.planes, spend, allocate)
    except (imagecodecs.DeflateError, ValueError):
        raise Problem("Score maps whose data is damaged, or does not unpack to their size") from None
    if kind == ObstacleFrame.FLOAT64_STEPS:
        require_range(frame.low, frame.high, LARGEST_STEP)
        return ScoreMap.from_array(float64_steps(frame.low, frame.high)[values])
    if dtype not in (np.uint8, np.uint16):
        return ScoreMap.from_array(values)
    require_range(frame.low, frame.high)
    is_image = not frame.HasField("low") and not frame.HasField("high")
    return ScoreMap(values, frame.low, frame.high, is_image=is_image)


def float64_steps(low: float, high: float) -> NDArray[np.float64]:
    return low + (high - low) * (np.arange(256) / 255)


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    return values.view(f"<u{min(values.itemsize, 8)}")


def _inflate_into(values: NDArray[Any], stream: bytes, spend: Spend, allocate: Allocate) -> None:
    inflated = allocate("planes", (values.nbytes,), np.uint8)
    spend_on_inflating(stream, spend)
    if len(imagecodecs.deflate_decode(stream, out=inflated.data)) != len(inflated):
        raise ValueError("it unpacks to another size")
    for number, plane in enumerate(inflated.reshape(values.itemsize, -1)):
        values.reshape(-1).view(np.uint8)[number :: values.itemsize] = plane
    bits = _bits(values)
    for row in range(1, len(bits)):
        bits[row] += bits[row - 1]
