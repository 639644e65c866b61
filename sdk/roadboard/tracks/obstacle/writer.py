"""Writes an ObstacleSubmission from arrays."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadboard.dataset.frames import FrameKey
from roadboard.errors import Problem, RoadboardError
from roadboard.formats.buffers import ReusedBuffers
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.shard_writer import ShardWriter
from roadboard.tracks.obstacle.map_sizes import map_size
from roadboard.tracks.obstacle.proto_codec import LARGEST_STEP, SHARD_FORMAT, encode_frame, float64_steps
from roadboard.tracks.obstacle.score_maps import (
    FLOAT32,
    FLOAT64,
    LARGEST_FLOAT32,
    ScoreMap,
    bands,
    require_range,
)
from roadboard.util.arrays import as_array
from roadboard.v1.obstacle_pb2 import ObstacleFrame

Range = tuple[float, float]


class ObstacleWriter(ShardWriter):
    """Writes a submission to the road-obstacle track, one frame at a time.

    Args:
        path: The file to write. It gets this name only once the writer is closed.
        info: The method's name, its authors and so on.
        eight_bit_range: (low, high). If given, each score becomes the nearest of 256 even steps between
            them, which makes the file smaller and changes the metrics. By default nothing is lost.
        resize: The score maps cover the whole frame at another size, and are to be resized to it. The file
            says so, and needs no option when it is scored or submitted.

    Raises:
        RoadboardError: The file's folder does not exist, `info` is too long, or the range is not valid.

    Example:
        >>> with roadboard.ObstacleWriter("mine.binproto", roadboard.SubmissionInfo(method="Mine")) as writer:
        ...     writer.add("sequence_001", "000008", scores)
    """

    def __init__(
        self,
        path: str | PathLike[str],
        info: SubmissionInfo | None = None,
        eight_bit_range: Range | None = None,
        *,
        resize: bool = False,
    ) -> None:
        self._resize = resize
        self._buffers = ReusedBuffers()
        self._range = (
            None if eight_bit_range is None else (float(eight_bit_range[0]), float(eight_bit_range[1]))
        )
        if self._range:
            require_range(*self._range, LARGEST_STEP)
            if self._range[0] == self._range[1]:
                raise RoadboardError("The 8-bit range is empty, which would make all scores equal.")
        super().__init__(Path(path), info or SubmissionInfo(), SHARD_FORMAT.frame_list_field)

    def add(self, sequence: str, frame: str, scores: ArrayLike) -> None:
        """Writes one frame's score map.

        Args:
            sequence: The sequence's name, as the split's frame list has it.
            frame: The frame's name, with any leading zeros.
            scores: A height-by-width array of real numbers, higher where an obstacle is more likely. It may
                be a PyTorch tensor on any device, in bfloat16 too, with a gradient or without.

        Raises:
            ValueError: A name is no string, or the scores are no array of numbers or have another shape,
                NaN or infinity.
        """
        if not isinstance(sequence, str) or not isinstance(frame, str):
            raise ValueError('The sequence and the frame are names, with any leading zeros: "000008", not 8.')
        try:
            array = as_array(scores, "scores")
            score_map = ScoreMap.from_array(array.reshape(map_size(array.shape, None)))
        except (Problem, RoadboardError) as error:
            raise ValueError(f"{sequence},{frame}: {error}") from None
        self.add_map((sequence, frame), score_map)

    def add_map(self, key: FrameKey, score_map: ScoreMap) -> None:
        """As `add`, for a score map that the SDK has already read and validated."""
        stored = _in_8_bits(score_map, *self._range) if self._range else score_map
        frame = encode_frame(*key, stored, resize=self._resize, allocate=self._buffers)
        if self._range and _needs_float64(score_map, *self._range):
            frame.plane_type = ObstacleFrame.FLOAT64_STEPS
        self.write_frame(frame)


def _keeps_apart(dtype: np.dtype[Any], score_map: ScoreMap, low: float, high: float) -> bool:
    """Whether rounding the steps to that type loses nothing that this map has."""
    is_enough = score_map.score_type.itemsize <= dtype.itemsize
    return is_enough or len(np.unique(float64_steps(low, high).astype(dtype))) == 256


def _needs_float64(score_map: ScoreMap, low: float, high: float) -> bool:
    return max(-low, high) > LARGEST_FLOAT32 or not _keeps_apart(FLOAT32, score_map, low, high)


def _in_8_bits(score_map: ScoreMap, low: float, high: float) -> ScoreMap:
    if not _keeps_apart(FLOAT64, score_map, low, high):
        raise RoadboardError(
            f"The scores from {low} to {high} are too close together for 8 bits. Subtract the lowest first."
        )
    codes = np.empty(score_map.values.shape, np.uint8, order="F" if np.isfortran(score_map.values) else "C")
    for values, target in zip(bands(score_map.values), bands(codes), strict=True):
        scores = score_map.scores(values).astype(np.result_type(score_map.score_type, FLOAT64))
        target[...] = np.rint((scores.clip(low, high) - low) / (high - low) * 255)
    return ScoreMap(codes, low, high)
