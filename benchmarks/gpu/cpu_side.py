"""A run and a training's loading, around a network that takes no time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.gpu.workloads import ASRO, LOST_AND_FOUND, WAYMO, RepeatedImages, regions, waves, write_clip
from roadboard import SubmissionInfo
from roadboard_models.devices import Device
from roadboard_models.inference import write_predictions
from roadboard_models.interface import InputFrame, Panoptic, Prediction
from roadboard_models.prefetch import prefetch_map, usable_cores
from roadboard_models.preprocessing import Size, as_input, at_width
from roadboard_models.training.datasets import open_dataset
from roadboard_models.training.recipes import recipe_for
from roadboard_models.training.sampling import Sampler

_NOWHERE = Device(torch.device("meta"))
"""It takes what a GPU would be given, and computes nothing."""
_RUNS = [
    ("Lost and Found at width 2,048", LOST_AND_FOUND, 2048, False),
    ("AsRO at width 512", ASRO, 512, False),
    ("AsRO at width 2,048", ASRO, 2048, False),
    ("AsRO with maps of the frame's size", ASRO, 1024, True),
    ("Waymo, without tracking", WAYMO, 1920, True),
]


@dataclass(frozen=True)
class NoNetwork:
    width: int
    predictions: dict[Size, Prediction]

    def input_size(self, shape: Sequence[int]) -> Size:
        return at_width(shape, self.width)

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Prediction]:
        for each in input_frames:
            as_input([each], self.input_size(each.pixels.shape), _NOWHERE)
            yield self.predictions[each.frame.height, each.frame.width]


def measure(folder: Path, shrink: int) -> None:
    print("| Without a network | Images a second | CPU ms an image | Of those, on the feeding thread |")
    print("|---|---|---|---|")
    count = min(240, 15 * usable_cores())
    for number, (title, whole, width, has_frames_size) in enumerate(_RUNS):
        kind, width = whole.shrunk(shrink), width // shrink
        images, predictions = RepeatedImages(kind, folder / f"images-{number}"), dict[Size, Prediction]()
        for size in kind.sizes.values():
            if images.track == "panoptic":
                predictions[size] = Panoptic(regions(size, 28), regions(size, 100).astype(np.int32))
            else:
                predictions[size] = waves(size if has_frames_size else at_width(size, width))
        run = partial(write_predictions, NoNetwork(width, predictions), images)
        run(images.first(1), folder / "out", SubmissionInfo())
        frames = images.first(count // len(kind.sizes))
        _report(title, len(frames), partial(run, frames, folder / "out", SubmissionInfo()))
    recipe = recipe_for("mask2former", width=2048 // shrink, crop=(1024 // shrink, 512 // shrink))
    dataset = open_dataset(write_clip(folder / "clip", LOST_AND_FOUND.shrunk(shrink)), recipe)
    samples = prefetch_map(Sampler(dataset, recipe, 1, None, None).draw, range(count), usable_cores())
    _report("Loading Cityscapes for training", count, lambda: sum(1 for _ in samples))


def _report(title: str, count: int, action: Callable[[], object]) -> None:
    clocks = time.perf_counter, time.process_time, time.thread_time
    before = [clock() for clock in clocks]
    action()
    wall, cpu, feeding = ((clock() - start) / count for clock, start in zip(clocks, before, strict=True))
    print(f"| {title} | {1 / wall:.1f} | {1000 * cpu:.0f} | {1000 * feeding:.1f} |", flush=True)
