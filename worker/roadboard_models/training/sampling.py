"""Draws augmented clips. A draw depends only on the seed and its number, so a resumed run sees the same."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from roadboard.errors import RoadboardError
from roadboard_models.devices import Device
from roadboard_models.preprocessing import Size, at_width, normalised, resized, resized_labels
from roadboard_models.training.datasets import Dataset
from roadboard_models.training.labels import IGNORED
from roadboard_models.training.outliers import Outliers
from roadboard_models.training.plans import Batch, Stage
from roadboard_models.training.recipes import Recipe

_SCALES = (0.5, 2.0)
_GREY = 128


class Sample(NamedTuple):
    pixels: NDArray[Any]
    labels: NDArray[Any]
    keys: list[Hashable]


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
        )
        if self._outliers:
            self._outliers.paste(sample.pixels[0], sample.labels[0], generator)
        return sample


def collate(samples: Sequence[Sample], device: Device, stage: Stage | None = None) -> Batch:
    """Smaller ones are padded with unlabelled grey."""
    size = np.max([sample.labels.shape[1:] for sample in samples], axis=0)

    def padded(arrays: list[NDArray[Any]], value: int) -> torch.Tensor:
        whole = np.full((len(arrays), *arrays[0].shape[:-2], *size), value, arrays[0].dtype)
        for own, array in zip(whole, arrays, strict=True):
            own[..., : array.shape[-2], : array.shape[-1]] = array
        return torch.from_numpy(whole)

    targets = [stage.targets(sample.labels) for sample in samples] if stage else []
    return Batch(
        normalised(padded([sample.pixels for sample in samples], _GREY), device),
        padded([sample.labels for sample in samples], IGNORED).to(device.place),
        [key for sample in samples for key in sample.keys],
        [max(1, sum(counts)) for counts in zip(*(each.counts for each in targets), strict=True)],
        [
            padded(list(maps), 0).to(device.place)
            for maps in zip(*(each.maps for each in targets), strict=True)
        ],
    )


@lru_cache(maxsize=4)
def _order(seed: int, epoch: int, count: int) -> NDArray[Any]:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
