"""What every reference model is: the frames of a sequence in, a prediction for each out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Calibration, Pixels
from roadboard.model_catalog import WeightsUsed


class InputFrame(NamedTuple):
    frame: Frame
    pixels: Pixels
    calibration: Calibration | None = None
    scaled: Tensor | None = None
    """The pixels at the model's `input_size`, if a loading thread has made them ready for `as_input`."""


class Panoptic(NamedTuple):
    classes: NDArray[Any]
    instances: NDArray[Any]
    """Both have the frame's size. An id holds over its sequence, in all cameras."""


ObstacleScores = NDArray[np.float32]
"""They cover the whole frame, and may be smaller than it."""

Prediction = ObstacleScores | Panoptic
Pending = Callable[[], Prediction]
"""The rest of a frame's work, from waiting for `to_host` on. Other threads call these, several at once."""


def finished(prediction: Prediction | Pending) -> Prediction:
    return prediction() if callable(prediction) else prediction


class Model(Protocol):
    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Prediction | Pending]:
        """In the order of the frames. It may read ahead, but only so far.

        Its thread feeds the device, so it should neither wait for results nor work on them.
        """


@runtime_checkable
class ScalesFrames(Protocol):
    """A model that has this finds its frames scaled by the loading threads."""

    def input_size(self, shape: Sequence[int]) -> tuple[int, int]:
        """The height and width that it will ask of `as_input`, for pixels of this shape."""


@dataclass(frozen=True)
class LoadedModel:
    model: Model
    configuration: dict[str, str]
    weights: list[WeightsUsed] = field(default_factory=list)
    uses_video: bool = False
    exposure: str | None = None
    """The recipe of the outlier exposure that its weights had."""
