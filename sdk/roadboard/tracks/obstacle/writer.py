"""Writes an ObstacleSubmission from arrays."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadboard.dataset.frames import FrameKey
from roadboard.errors import Problem, RoadboardError
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.shard_writer import ShardWriter
from roadboard.tracks.obstacle.map_sizes import map_size
from roadboard.tracks.obstacle.proto_codec import LARGEST_STEP, SHARD_FORMAT, encode_frame, float64_steps
from roadboard.tracks.obstacle.score_maps import FLOAT32, FLOAT64, LARGEST_FLOAT32, ScoreMap, require_range
from roadboard.v1.obstacle_pb2 import ObstacleFrame

Range = tuple[float, float]

_BAND_ROWS = 128
"""Rounding needs float64, in which a whole large frame is 73 MB."""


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
            scores: A height-by-width array of real numbers, higher where an obstacle is more likely.

        Raises:
            ValueError: A name is no string, or the scores have another shape, NaN or infinity.
        """
        if not isinstance(sequence, str) or not isinstance(frame, str):
            raise ValueError('The sequence and the frame are names, with any leading zeros: "000008", not 8.')
        array = np.asarray(scores)
        try:
            self.add_map((sequence, frame), ScoreMap.from_array(array.reshape(map_size(array.shape, None))))
        except Problem as problem:
            raise ValueError(f"{sequence},{frame}: {problem}") from None

    def add_map(self, key: FrameKey, score_map: ScoreMap) -> None:
        """As `add`, for a score map that the SDK has already read and validated."""
        if self._range:
            self.write_frame(_in_8_bits(key, score_map, *self._range, self._resize))
        else:
            self.write_frame(encode_frame(*key, score_map, resize=self._resize))


def _in_8_bits(key: FrameKey, score_map: ScoreMap, low: float, high: float, resize: bool) -> ObstacleFrame:
    def keeps_apart(dtype: np.dtype[Any]) -> bool:
        """Whether rounding the steps to that type loses nothing that this map has."""
        is_enough = score_map.score_type.itemsize <= dtype.itemsize
        return is_enough or len(np.unique(float64_steps(low, high).astype(dtype))) == 256

    if not keeps_apart(FLOAT64):
        raise RoadboardError(
            f"The scores from {low} to {high} are too close together for 8 bits. Subtract the lowest first."
        )
    codes = np.empty(score_map.values.shape, np.uint8)
    for top in range(0, len(codes), _BAND_ROWS):
        rows = slice(top, top + _BAND_ROWS)
        scores = score_map.scores(score_map.values[rows]).astype(
            np.result_type(score_map.score_type, FLOAT64)
        )
        codes[rows] = np.rint((scores.clip(low, high) - low) / (high - low) * 255)
    frame = encode_frame(*key, ScoreMap(codes, low, high), resize=resize)
    if max(-low, high) > LARGEST_FLOAT32 or not keeps_apart(FLOAT32):
        frame.type = ObstacleFrame.FLOAT64_STEPS
    return frame
