"""What every reference model is: the frames of a sequence in, a prediction for each out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Calibration, Pixels
from roadboard.model_catalog import WeightsUsed


class InputFrame(NamedTuple):
    frame: Frame
    pixels: Pixels
    calibration: Calibration | None = None


class Panoptic(NamedTuple):
    classes: NDArray[Any]
    instances: NDArray[Any]
    """Both have the frame's size. An id holds over its sequence, in all cameras."""


ObstacleScores = NDArray[np.float32]
"""They cover the whole frame, and may be smaller than it."""


class Model(Protocol):
    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[ObstacleScores] | Iterator[Panoptic]:
        """In the order of the frames. It may read ahead, but only so far."""


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    configuration: dict[str, str]
    weights: list[WeightsUsed] = field(default_factory=list)
    uses_video: bool = False
    exposure: str | None = None
    """The recipe of the outlier exposure that its weights had."""
