"""From drawn clips to a batch on the device."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from roadboard_models.devices import Device
from roadboard_models.preprocessing import Size, normalised
from roadboard_models.training.labels import IGNORED
from roadboard_models.training.plans import Batch, Targets
from roadboard_models.training.ranks import Ranks
from roadboard_models.training.sampling import Sample
from roadboard_models.transfers import pinned, to_device

_GREY = 128


class Clip(NamedTuple):
    """A sample that a loading thread has made ready for the device."""

    pixels: Tensor
    labels: Tensor
    maps: list[Tensor]
    keys: list[Hashable]
    counts: Sequence[float]
    classes: Sequence[int]
    seed: int

    @classmethod
    def of(cls, sample: Sample, targets: Targets, device: Device) -> "Clip":
        def ready(array: NDArray[Any]) -> Tensor:
            return pinned(torch.from_numpy(np.ascontiguousarray(array)), device.place)

        pixels, labels, *maps = map(ready, (sample.pixels, sample.labels, *targets.maps))
        return cls(pixels, labels, maps, sample.keys, targets.counts, targets.classes, sample.seed)


class WholeBatch(NamedTuple):
    """What a pass must know of all its step's clips, in every process."""

    size: Size
    counts_per_clip: list[float]

    @classmethod
    def of(cls, clips: Sequence[Clip], ranks: Ranks) -> "WholeBatch":
        own = [(tuple(clip.labels.shape[1:]), clip.counts) for clip in clips]
        sizes, counts = zip(*(each for share in ranks.gather(own) for each in share), strict=True)
        height, width = map(max, zip(*sizes, strict=True))
        totals = [max(1.0, float(sum(each))) for each in zip(*counts, strict=True)]
        return cls((height, width), [total / len(sizes) for total in totals])


def collate(clips: Sequence[Clip], whole: WholeBatch, device: Device) -> Batch:
    """Smaller ones are padded with unlabelled grey."""
    height, width = whole.size

    def stacked(tensors: Sequence[Tensor], value: int) -> Tensor:
        there = [to_device(tensor, device.place) for tensor in tensors]
        return torch.stack(
            [
                pad(each, (0, width - each.shape[-1], 0, height - each.shape[-2]), value=value)
                for each in there
            ]
        )

    return Batch(
        normalised(stacked([clip.pixels for clip in clips], _GREY), device),
        stacked([clip.labels for clip in clips], IGNORED),
        [key for clip in clips for key in clip.keys],
        [count * len(clips) for count in whole.counts_per_clip],
        [stacked(maps, 0) for maps in zip(*(clip.maps for clip in clips), strict=True)],
        [clip.classes for clip in clips],
        [clip.seed for clip in clips],
    )
