"""Trains a model from its recipe to its weights, through as many interruptions as there are."""

import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from roadboard.errors import RoadboardError
from roadboard.util.parallel import Progress, no_progress
from roadboard_models.devices import Device, explaining_memory
from roadboard_models.registry import ModelContext
from roadboard_models.training.checkpoints import Checkpoint
from roadboard_models.training.datasets import Dataset, open_dataset
from roadboard_models.training.loop import Diverged, StageRun
from roadboard_models.training.outliers import Outliers
from roadboard_models.training.plans import plan_for
from roadboard_models.training.recipes import Recipe
from roadboard_models.training.sampling import Sampler
from roadboard_models.training.waymo_dataset import open_waymo
from roadboard_models.weights import CHECKPOINT, TENSORS, WeightsConfig, save

CHECKPOINT_SECONDS = 600
_IMPORTED = ".roadboard-import"


class Step(NamedTuple):
    stage: str
    done: int
    total: int
    """Over all stages, like `done`."""
    loss: float


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    model_context: ModelContext,
    at_once: int = 2,
    goes_on: Callable[[Step], bool] = lambda step: True,
    import_progress: Progress = no_progress,
) -> bool:
    """Whether it finished. When `goes_on` says no, it leaves a checkpoint for the same call to resume."""
    _require_free(out)
    is_waymo = recipe.model == "vip-deeplab"
    dataset = open_waymo(data, out / _IMPORTED, import_progress) if is_waymo else open_dataset(data, recipe)
    recipe = replace(recipe, clip_length=min(recipe.clip_length, max(map(len, dataset.clips))))
    if recipe.model == "dvis" and recipe.clip_length < 2:
        raise RoadboardError("DVIS learns from clips of two frames or more.")
    # The cure for a divergence or a bad file must not cost the checkpoint.
    checkpoint = Checkpoint(out, asdict(replace(recipe, learning_rate=0)) | {"data": data.resolve().name})
    outliers = Outliers(recipe) if recipe.outliers else None
    torch.manual_seed(recipe.seed)
    plan = plan_for(recipe, model_context)
    network = plan.network.to(model_context.device.place)
    if checkpoint.steps_done:
        checkpoint.restore_network(network)
    runs = [
        StageRun(
            stage,
            Sampler(dataset, recipe, stage.clip_length or recipe.clip_length, plan.size, outliers),
            recipe,
        )
        for stage in plan.stages
    ]
    out.mkdir(parents=True, exist_ok=True)
    with explaining_memory("--at-once, --width or --crop"):
        if not _run_stages(runs, network, checkpoint, at_once, model_context.device, goes_on):
            return False
    words = _in_words(recipe, dataset, runs)
    save(
        network,
        WeightsConfig(
            plan.kind, network.architecture, recipe.width, recipe.clip_length, plan.exposure, words
        ),
        out,
    )
    checkpoint.remove()
    shutil.rmtree(out / _IMPORTED, ignore_errors=True)
    return True


def _run_stages(
    runs: list[StageRun],
    network: nn.Module,
    checkpoint: Checkpoint,
    at_once: int,
    device: Device,
    goes_on: Callable[[Step], bool],
) -> bool:
    total, done, end = sum(run.steps for run in runs), checkpoint.steps_done, 0
    for run in runs:
        start, end = end, end + run.steps
        if done >= end:
            continue
        optimizer, saved_at = run.prepare(network), time.monotonic()
        if done > start:
            checkpoint.restore_optimizer(optimizer)
        try:
            for loss in run.losses(optimizer, done - start, at_once, device):
                done += 1
                must_stop = not goes_on(Step(run.stage.name, done, total, loss)) and done < total
                if must_stop or time.monotonic() > saved_at + CHECKPOINT_SECONDS:
                    checkpoint.save(done, network, optimizer)
                    saved_at = time.monotonic()
                if must_stop:
                    return False
        except RoadboardError as error:  # It comes before a step changes any weight.
            if done > checkpoint.steps_done and not isinstance(error, Diverged):
                checkpoint.save(done, network, optimizer)
            raise
    return True


def _require_free(out: Path) -> None:
    if (out / TENSORS).exists():
        raise RoadboardError(f"{out} already has finished weights. Choose another folder.")
    if out.is_file() or (not (out / CHECKPOINT).exists() and any(out.glob("[!.]*"))):
        raise RoadboardError(f"{out} exists and holds no unfinished training. Choose a new or empty folder.")


def _in_words(recipe: Recipe, dataset: Dataset, runs: list[StageRun]) -> str:
    """It is shown beside a baseline, so it names no folder's whole path."""
    starts = [Path(source).name for source in (recipe.init, recipe.encoder) if source]
    parts = [
        f"{recipe.model} from {' and '.join(starts)}",
        f"{sum(map(len, dataset.clips)):,} frames of {dataset.title}",
        *(f"{run.steps:,} steps of the {run.stage.name}" for run in runs),
        f"batches of {recipe.batch_size}",
        f"learning rate {recipe.learning_rate:g}",
        *["frozen encoder"] * recipe.freeze_encoder,
        *[f"without classes {', '.join(map(str, recipe.ignore))}"] * bool(recipe.ignore),
        f"seed {recipe.seed}",
    ]
    return "; ".join(parts)
