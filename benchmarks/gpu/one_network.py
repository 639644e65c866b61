"""Measures one network in a process of its own, and prints each figure as soon as it has it."""

import json
import math
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils._pytree import tree_leaves
from transformers.initialization import no_init_weights

from benchmarks.gpu.networks import build
from benchmarks.gpu.workloads import LOST_AND_FOUND, WAYMO, RepeatedImages, regions, write_clip
from roadboard import SubmissionInfo
from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.inference import write_predictions
from roadboard_models.interface import InputFrame, Model, Panoptic, Prediction, finished
from roadboard_models.registry import ModelContext, load_model
from roadboard_models.sam2 import proposals
from roadboard_models.training.datasets import Dataset, Example, open_dataset
from roadboard_models.training.labels import CLASS_BITS
from roadboard_models.training.loop import StageRun
from roadboard_models.training.ranks import ALONE
from roadboard_models.training.sampling import Sampler

_FORWARD_SECONDS, _RUN_SECONDS = 2, 6
_TIMED_STEPS = 2
_COMPARED_WIDTH, _COMPARED_POINTS = 512, 4
"""The CPU must finish too."""


class Pass(NamedTuple):
    module: nn.Module
    inputs: tuple[Any, ...]
    options: dict[str, Any]
    is_autocast: bool


class Recording(NamedTuple):
    passes: list[Pass]
    """The calls of networks that no other network made."""
    first_output: list[Tensor]
    predictions: list[Prediction]


def record(model: Model, input_frames: list[InputFrame], device: Device) -> Recording:
    recording, depth = Recording([], [], []), 0

    def enter(module: nn.Module, inputs: Any) -> None:
        nonlocal depth
        depth += 1

    def leave(module: nn.Module, inputs: Any, options: Any, output: Any) -> None:
        nonlocal depth
        if (depth := depth - 1) == 0:
            if not recording.passes:
                tensors = [each for each in tree_leaves(output) if isinstance(each, Tensor)]
                recording.first_output.extend(each.double().cpu() for each in tensors)
            recording.passes.append(
                Pass(module, inputs, options, torch.is_autocast_enabled(device.place.type))
            )

    with (
        register_module_forward_pre_hook(enter),
        register_module_forward_hook(leave, with_kwargs=True),
        torch.inference_mode(),
    ):
        recording.predictions.extend(map(finished, list(model.predict(iter(input_frames)))))
    return recording


class Measures:
    def __init__(self, model: str, folder: Path, device: Device, is_tiny: bool) -> None:
        self._folder, self._device, self._is_tiny = folder / model, device, is_tiny
        self._built = build(model, folder, is_tiny)
        self._kind = (WAYMO if model == "vip-deeplab" else LOST_AND_FOUND).shrunk(16 if is_tiny else 1)
        self._images = RepeatedImages(self._kind, self._folder / "images")
        # One batch, or DVIS's window.
        self._moments = 30 if model == "dvis" and not is_tiny else 1 if model == "zs-sam2" else 4

    @cached_property
    def _model(self) -> Model:
        return self._loaded(self._built.settings, self._device)

    @cached_property
    def _forward_rate(self) -> float:
        """The very passes that a run makes, again and again, on inputs that are on the device."""
        input_frames = self._input_frames(self._moments)
        passes = record(self._model, input_frames, self._device).passes

        def replay(rounds: int) -> float:
            started = self._now()
            with torch.inference_mode():
                for module, inputs, options, is_autocast in passes * rounds:
                    with replace(self._device, is_bf16=is_autocast).autocast():
                        module(*inputs, **options)
            return (self._now() - started) / rounds

        return len(input_frames) / replay(1 if self._is_tiny else math.ceil(_FORWARD_SECONDS / replay(1)))

    def forward(self) -> str:
        return f"{self._forward_rate:.3g}"

    def run(self) -> str:
        batches = _RUN_SECONDS * self._forward_rate / len(self._kind.sizes) / self._moments
        write = partial(write_predictions, self._model, self._images, device=self._device)
        for moments in (self._moments, self._moments * (2 if self._is_tiny else math.ceil(batches))):
            frames, started = self._images.first(moments), self._now()
            write(frames, self._folder / "out", SubmissionInfo())  # The first loads the kernels.
        rate = len(frames) / (self._now() - started)
        return f"{rate:.3g} ({self._forward_rate / rate - 1:+.0%} time)"

    def training(self) -> str:
        """Of the last stage, with the recipe's batch and its loading."""
        _, recipe, plan = self._built
        if recipe is None or plan is None:
            return "none"
        vars(self).pop("_model", None)
        if self._images.track == "panoptic":
            frame = self._images.first(1)[0]
            objects = regions((frame.height, frame.width), 40).astype(np.int32)
            labels = np.where(objects < 20, 20, objects << CLASS_BITS | 2)  # Road and cars.
            example = Example("", lambda: (self._images.pixels(frame), labels))
        else:
            example = open_dataset(write_clip(self._folder / "clip", self._kind, 1), recipe).clips[0][0]
        dataset = Dataset("", [[example._replace(name=str(number)) for number in range(1000)]])
        stage, recipe = plan.stages[-1], replace(recipe, steps=1 + _TIMED_STEPS)
        length = stage.clip_length or recipe.clip_length
        run = StageRun(stage, Sampler(dataset, recipe, length, plan.size, None), recipe, ALONE)
        with closing(
            run.losses(run.prepare(plan.network.to(self._device.place)), 0, None, self._device)
        ) as steps:
            times = [self._now() for _ in steps]
        seconds = (times[-1] - times[0]) / _TIMED_STEPS
        return f"{recipe.batch_size * length / seconds:.3g} ({seconds:.2g} s a step)"

    def agreement(self) -> str:
        settings = self._built.settings
        if not self._is_tiny:
            settings = replace(settings, width=_COMPARED_WIDTH, points=_COMPARED_POINTS)
        input_frames = self._input_frames(1 if "sam2" in settings.model else 2)

        def recorded(device: Device) -> Recording:
            # By default, cuDNN's float32 is TF32.
            with torch.backends.cudnn.flags(enabled=True, allow_tf32=device.is_bf16):
                return record(self._loaded(settings, device), input_frames, device)._replace(passes=[])

        exact, *others = map(
            recorded, (Device.named("cpu"), replace(self._device, is_bf16=False), self._device)
        )
        return "; ".join(_differences(exact, other) for other in others)

    def _loaded(self, settings: RunSettings, device: Device) -> Model:
        """Our own networks would draw random weights first, which takes longer than most measures."""
        with no_init_weights() if self._built.recipe else nullcontext():
            return load_model(settings, ModelContext(device)).model

    def _input_frames(self, moments: int) -> list[InputFrame]:
        images = self._images
        return [
            InputFrame(each, images.pixels(each), images.calibration(each)) for each in images.first(moments)
        ]

    def _now(self) -> float:
        if self._device.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter()


def _differences(exact: Recording, other: Recording) -> str:
    def relative(ours: Any, theirs: Any) -> float:
        return float(np.linalg.norm(theirs - ours) / (np.linalg.norm(ours) or 1))

    outputs = [
        relative(a.numpy(), b.numpy()) for a, b in zip(exact.first_output, other.first_output, strict=True)
    ]
    maps = [
        np.mean(a.classes != b.classes)
        if isinstance(a, Panoptic) and isinstance(b, Panoptic)
        else relative(a, b)
        for a, b in zip(exact.predictions, other.predictions, strict=True)
    ]
    return f"{np.max(outputs):.0e} and {np.max(maps):.0e}"


def main() -> None:
    model, folder, device, size = sys.argv[1:]
    # No random mask would pass, and the classifier would never run.
    proposals.LEAST_PREDICTED_IOU = proposals.LEAST_STABILITY = 0
    measures = Measures(model, Path(folder), Device.named(device), size == "tiny")
    steps: list[Callable[[], str]] = [measures.forward, measures.run, measures.training, measures.agreement]
    for step in steps:
        try:
            figure = step()
        except Exception as error:
            traceback.print_exc()
            figure = f"failed: {type(error).__name__}"
        print(json.dumps({step.__name__: figure}), flush=True)


if __name__ == "__main__":
    main()
