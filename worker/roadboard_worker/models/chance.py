"""The Random baseline."""

import zlib
from collections.abc import Iterator

import numpy as np

from roadboard.model_catalog import RunSettings
from roadboard_worker.models.interface import Loaded, ObstacleScores, Shot
from roadboard_worker.models.loading import Surroundings


class RandomScores:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def predict(self, shots: Iterator[Shot]) -> Iterator[ObstacleScores]:
        for shot in shots:
            generator = np.random.default_rng([self._seed, zlib.crc32(str(shot.frame).encode())])
            yield generator.random(shot.pixels.shape[:2], np.float32)


def load(settings: RunSettings, surroundings: Surroundings) -> Loaded:
    return Loaded(RandomScores(settings.seed or 0), {"Seed": str(settings.seed or 0)})
