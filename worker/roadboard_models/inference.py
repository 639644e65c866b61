"""Runs a model over a split's images, into a submission file."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import accumulate, groupby
from pathlib import Path

import torch

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import Images
from roadboard.errors import RoadboardError
from roadboard.limits import readable_size
from roadboard.model_catalog import EXPOSURES, MODELS, FinishedRun, Provenance, RunSettings
from roadboard.submission.info import SubmissionInfo
from roadboard.util.parallel import Progress, no_progress
from roadboard_models.devices import Device, explaining_memory
from roadboard_models.interface import (
    InputFrame,
    LoadedModel,
    Model,
    Pending,
    Prediction,
    ScalesFrames,
    finished,
)
from roadboard_models.prefetch import prefetch_map, queue_length, usable_cores, work_behind
from roadboard_models.preprocessing import resized
from roadboard_models.registry import ModelContext, load_model
from roadboard_models.transfers import pinned
from roadboard_models.unfinished import Unfinished, partial_of
from roadboard_models.writers import ENCODERS

_FRAMES_FOR_A_FORECAST = 10
_QUEUED_BYTES_A_PIXEL = 6
"""An image and its scaled copy, or scores and their codes."""


@dataclass(frozen=True)
class Resuming:
    """How a run goes on from the last whole sequence of one that was cut off."""

    tell: Callable[[str], None] = lambda words: None
    in_place: bool = False
    """The file has its name from the start, and keeps its journal, until the caller removes both."""
    identity: str = ""
    """All that decides the predictions. Without it, nothing is kept for another run."""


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
    resuming: Resuming | None = None,
) -> FinishedRun:
    """`room` is the most bytes that the file may take. By default, all that its disk has free.

    With `stills`, each image is a sequence of its own.
    """
    settings.require_fit(images.track)
    images.require_all(frames)
    loaded, device = load_model(settings, model_context), model_context.device
    method = method or _honest_name(settings, loaded)
    facts = [f"{weights.name}, SHA-256 {weights.sha256}" for weights in loaded.weights]
    facts += [f"{name}: {value}" for name, value in loaded.configuration.items()]
    info = SubmissionInfo(method=method, description="\n".join(facts))
    libraries = ", ".join(f"{name} {version(name)}" for name in ("roadboard", "torch", "transformers"))
    identity = _identity(settings, model_context, info, libraries, images.hash, list(frames), stills)
    resuming, started = replace(resuming or Resuming(), identity=identity), time.monotonic()
    count = write_predictions(
        loaded.model, images, frames, out, info, progress, room, stills, device, resuming
    )
    speed = {"Speed": f"{count / (time.monotonic() - started):.3g} images a second"} if count else {}
    configuration = loaded.configuration | {"Device": str(device), **speed, "Software": libraries}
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
    device: Device | None = None,
    resuming: Resuming | None = None,
) -> int:
    """Returns how many frames it had to predict.

    This thread only feeds the model. Others decode and scale the next images, and finish, compress and write
    the last predictions.
    """
    resuming, place = resuming or Resuming(), device.place if device else torch.device("cpu")
    input_size = model.input_size if isinstance(model, ScalesFrames) else None
    areas = [frame.height * frame.width for frame in frames]
    queued, pixels = queue_length(_QUEUED_BYTES_A_PIXEL * max(areas)), list(accumulate(areas))

    def sequence_of(frame: Frame) -> object:
        return frame.key if stills else frame.sequence

    def read(frame: Frame) -> InputFrame:
        own = images.pixels(frame)
        scaled = pinned(resized(own, input_size(own.shape)), place) if input_size else None
        return InputFrame(frame, own, images.calibration(frame), scaled)

    def predictions(input_frames: Iterator[InputFrame]) -> Iterator[Prediction | Pending]:
        for _, sequence in groupby(input_frames, lambda input_frame: sequence_of(input_frame.frame)):
            yield from model.predict(sequence)

    def encode(item: tuple[int, Prediction | Pending]) -> tuple[int, bytes]:
        number, prediction = item
        return number + 1, ENCODERS[images.track](frames[number], finished(prediction))

    def write(item: tuple[int, bytes]) -> None:
        count, data = item
        size = file.size + len(data)
        forecast = size * pixels[-1] // pixels[count - 1]
        if (forecast if count >= _FRAMES_FOR_A_FORECAST else size) > most:
            raise RoadboardError(
                f"The predictions would take about {readable_size(forecast)}, and there is disk room for "
                f"{readable_size(most)}."
            )
        file.write(data)
        is_last = count == len(frames) or sequence_of(frames[count]) != sequence_of(frames[count - 1])
        if is_last and resuming.identity:
            file.end_sequence(count)
        progress(count / len(frames))

    path = out if resuming.in_place else partial_of(out)
    with closing(Unfinished(path, resuming.identity, info.to_header().SerializeToString())) as file:
        most = shutil.disk_usage(out.parent).free + file.size if room is None else room
        if first := file.frames:
            resuming.tell(f"Going on after {first:,} of {len(frames):,} images")
            progress(first / len(frames))
        elif file.was_of_another_run:
            resuming.tell("Starting again, since the unfinished run had other weights, settings or images")
        with (
            torch.inference_mode(),
            explaining_memory("batch size, clip length or width"),
            closing(prefetch_map(read, frames[first:], usable_cores(), queued)) as input_frames,
        ):
            numbered = zip(range(first, len(frames)), predictions(input_frames), strict=True)
            work_behind(encode, numbered, write, queued)
        if not resuming.in_place:
            file.rename(out)
    return len(frames) - first


def _identity(settings: RunSettings, model_context: ModelContext, *facts: object) -> str:
    """Weights count by their content, which includes the architecture's and the tokenizer's files."""
    options = replace(settings, weights=None, classifier=None)
    digest = hashlib.sha256(repr((options, str(model_context.device), facts)).encode())
    for source in filter(None, (settings.weights_source, settings.classifier)):
        for path in sorted(model_context.weights(source).folder.glob("*.json")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _honest_name(settings: RunSettings, loaded: LoadedModel) -> str:
    """Four methods are a score and an outlier exposure, and the score alone is not the method."""
    model = MODELS[settings.model]
    if loaded.exposure == (model.trained_by if model.trained_by in EXPOSURES else None):
        return model.title
    if loaded.exposure is None:
        return f"{model.title} score, without outlier exposure"
    return f"{model.title} score, after {MODELS[loaded.exposure].title}'s outlier exposure"
