"""Runs a model over a split's images, into a submission file."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import torch

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Images
from roadboard.errors import RoadboardError
from roadboard.limits import readable_size
from roadboard.model_catalog import EXPOSURES, MODELS, FinishedRun, Provenance, RunSettings
from roadboard.submission.info import SubmissionInfo
from roadboard.util.parallel import Progress, default_jobs, no_progress
from roadboard_models.devices import explaining_memory
from roadboard_models.interface import InputFrame, LoadedModel, Model
from roadboard_models.prefetch import prefetch_map
from roadboard_models.registry import ModelContext, load_model
from roadboard_models.writers import WRITERS

_FRAMES_FOR_A_FORECAST = 10


def run_model(
    settings: RunSettings,
    images: Images,
    frames: Sequence[Frame],
    out: Path,
    model_context: ModelContext,
    method: str | None = None,
    progress: Progress = no_progress,
    room: int | None = None,
    stills: bool = False,
) -> FinishedRun:
    """`room` is the most bytes that the file may take. By default, all that its disk has free.

    With `stills`, each image is a sequence of its own.
    """
    settings.require_fit(images.track)
    images.require_all(frames)
    loaded = load_model(settings, model_context)
    method = method or _honest_name(settings, loaded)
    facts = [f"{weights.name}, SHA-256 {weights.sha256}" for weights in loaded.weights]
    facts += [f"{name}: {value}" for name, value in loaded.configuration.items()]
    info = SubmissionInfo(method=method, description="\n".join(facts))
    started = time.monotonic()
    write_predictions(loaded.model, images, frames, out, info, progress, room, stills)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("roadboard", "torch", "transformers"))
    configuration = loaded.configuration | {
        "Device": str(model_context.device),
        "Speed": f"{len(frames) / (time.monotonic() - started):.3g} images a second",
        "Software": libraries,
    }
    provenance = Provenance(settings.model, loaded.weights, configuration)
    return FinishedRun(method, provenance, loaded.uses_video and not stills, loaded.exposure is not None)


def write_predictions(
    model: Model,
    images: Images,
    frames: Sequence[Frame],
    out: Path,
    info: SubmissionInfo,
    progress: Progress = no_progress,
    room: int | None = None,
    stills: bool = False,
) -> None:
    """Threads decode the next images and compress the last predictions while the model works."""

    def read(frame: Frame) -> InputFrame:
        return InputFrame(frame, images.pixels(frame), images.calibration(frame))

    def predictions() -> Iterator[Any]:
        every = prefetch_map(read, frames, default_jobs())
        for _, input_frames in groupby(
            every, lambda input_frame: input_frame.frame.key if stills else input_frame.frame.sequence
        ):
            yield from model.predict(input_frames)

    room = shutil.disk_usage(out.parent).free if room is None else room
    pixels = list(accumulate(frame.height * frame.width for frame in frames))
    with (
        torch.inference_mode(),
        explaining_memory("batch size, clip length or width"),
        closing(WRITERS[images.track](out, info, zip(frames, predictions(), strict=True))) as sizes,
    ):
        for count, size in enumerate(sizes, start=1):
            forecast = size * pixels[-1] // pixels[count - 1]
            if (forecast if count >= _FRAMES_FOR_A_FORECAST else size) > room:
                raise RoadboardError(
                    f"The predictions would take about {readable_size(forecast)}, and there is disk room for "
                    f"{readable_size(room)}."
                )
            progress(count / len(frames))


def _honest_name(settings: RunSettings, loaded: LoadedModel) -> str:
    """Four methods are a score and an outlier exposure, and the score alone is not the method."""
    model = MODELS[settings.model]
    if loaded.exposure == (model.trained_by if model.trained_by in EXPOSURES else None):
        return model.title
    if loaded.exposure is None:
        return f"{model.title} score, without outlier exposure"
    return f"{model.title} score, after {MODELS[loaded.exposure].title}'s outlier exposure"
