"""Draws augmented clips. A draw depends only on the seed and its number, so a resumed run sees the same."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import RoadboardError
from roadboard_models.preprocessing import Size, at_width, resized, resized_labels
from roadboard_models.training.datasets import Dataset
from roadboard_models.training.outliers import Outliers
from roadboard_models.training.recipes import Recipe

_SCALES = (0.5, 2.0)


class Sample(NamedTuple):
    pixels: NDArray[Any]
    labels: NDArray[Any]
    keys: list[Hashable]
    seed: int
    """For the loss's random draws."""


class Sampler:
    def __init__(
        self, dataset: Dataset, recipe: Recipe, length: int, size: Size | None, outliers: Outliers | None
    ) -> None:
        self._recipe, self._size, self._outliers = recipe, size, outliers
        # A clip that is too short repeats its last frame.
        self.windows = [
            [clip[min(start + step, len(clip) - 1)] for step in range(length)]
            for clip in dataset.clips
            for start in range(max(1, len(clip) - length + 1))
        ]

    def draw(self, number: int) -> Sample:
        recipe = self._recipe
        epoch, place = divmod(number, len(self.windows))
        window = self.windows[_order(recipe.seed, epoch, len(self.windows))[place]]
        generator = np.random.default_rng([recipe.seed, 1, number])
        images, labels = zip(*(example.read() for example in window), strict=True)
        if len({image.shape for image in images}) > 1:
            raise RoadboardError(f"The frames of the clip with {window[0].name} differ in size.")
        scale = generator.uniform(*_SCALES) if recipe.crop else 1
        size = self._size or at_width(images[0].shape, scale * (recipe.width or 0))
        height, width = at_width(recipe.crop[::-1], recipe.crop[0]) if recipe.crop else size
        top, left = generator.integers(np.maximum(0, np.subtract(size, (height, width))) + 1)
        cut, direction = np.s_[..., top : top + height, left : left + width], generator.choice([1, -1])
        sample = Sample(
            np.stack([resized(image, size).numpy()[cut][..., ::direction] for image in images]),
            np.stack([resized_labels(label, size)[cut][..., ::direction] for label in labels]),
            [(example.name, direction) for example in window],
            int(np.random.default_rng([recipe.seed, 2, number]).integers(2**63)),
        )
        if self._outliers:
            self._outliers.paste(sample.pixels[0], sample.labels[0], generator)
        return sample


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> NDArray[Any]:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
