"""Predictions into each track's submission file. After each, a writer yields the file's size so far."""

import math
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from roadboard.dataset.frames import Frame
from roadboard.errors import RoadboardError
from roadboard.submission.info import SubmissionInfo
from roadboard.tracks.obstacle.proto_codec import encode_frame
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.tracks.obstacle.writer import ObstacleWriter
from roadboard.tracks.panoptic.writer import PanopticWriter
from roadboard.util.parallel import default_jobs
from roadboard.v1.obstacle_pb2 import ObstacleFrame
from roadboard_models.interface import ObstacleScores, Panoptic, finished
from roadboard_models.prefetch import prefetch_map

Writer = Callable[[Path, SubmissionInfo, Iterable[tuple[Frame, Any]]], Generator[int, None, None]]


def _write_obstacles(
    out: Path, info: SubmissionInfo, predictions: Iterable[tuple[Frame, ObstacleScores]]
) -> Generator[int, None, None]:
    with ObstacleWriter(out, info) as writer:
        for frame in prefetch_map(_in_16_bits, predictions, default_jobs()):
            writer.write_frame(frame)
            yield writer.size


def _in_16_bits(prediction: tuple[Frame, ObstacleScores]) -> ObstacleFrame:
    """Even steps over the frame's own range. float16 would leave max softmax under 200 levels."""
    frame, scores = prediction[0], np.asarray(finished(prediction[1]))
    low, high = float(scores.min()), float(scores.max())
    if not math.isfinite(high - low):
        raise RoadboardError(f"The model gives NaN or infinity for {frame}. Its weights are unusable.")
    codes = np.rint((scores - low) / ((high - low) or 1) * 65535).astype(np.uint16)
    return encode_frame(
        *frame.key, ScoreMap(codes, low, high), resize=scores.shape != (frame.height, frame.width)
    )


def _write_panoptic(
    out: Path, info: SubmissionInfo, predictions: Iterable[tuple[Frame, Panoptic]]
) -> Generator[int, None, None]:
    def add(prediction: tuple[Frame, Panoptic]) -> int:
        frame, labels = prediction[0], finished(prediction[1])
        timestamp, camera = frame.name.split(",")
        writer.add(frame.sequence, int(timestamp), camera, *labels)
        return writer.size

    with PanopticWriter(out, info) as writer:
        yield from prefetch_map(add, predictions, 1)


WRITERS: dict[str, Writer] = {"obstacle": _write_obstacles, "panoptic": _write_panoptic}
