"""The Random baseline."""

import zlib
from collections.abc import Iterator

import numpy as np

from roadboard.model_catalog import RunSettings
from roadboard_models.interface import InputFrame, LoadedModel, ObstacleScores
from roadboard_models.registry import ModelContext


class RandomScores:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[ObstacleScores]:
        for input_frame in input_frames:
            generator = np.random.default_rng([self._seed, zlib.crc32(str(input_frame.frame).encode())])
            yield generator.random(input_frame.pixels.shape[:2], np.float32)


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    return LoadedModel(RandomScores(settings.seed or 0), {"Seed": str(settings.seed or 0)})
