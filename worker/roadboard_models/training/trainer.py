"""Trains a model from its recipe to its weights, through as many interruptions as there are."""

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from roadboard.errors import RoadboardError
from roadboard.util.parallel import Progress, no_progress
from roadboard_models.devices import Device
from roadboard_models.registry import ModelContext
from roadboard_models.training.checkpoints import Checkpoint
from roadboard_models.training.datasets import Dataset, open_dataset
from roadboard_models.training.loop import Diverged, StageRun
from roadboard_models.training.outliers import Outliers
from roadboard_models.training.plans import TrainingPlan, plan_for
from roadboard_models.training.ranks import ALONE, FAULTS, Ranks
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
    at_once: int | None = None,
    goes_on: Callable[[Step], bool] = lambda step: True,
    import_progress: Progress = no_progress,
    ranks: Ranks = ALONE,
) -> bool:
    """Whether it finished. When `goes_on` says no, it leaves a checkpoint for the same call to resume.

    Of several processes only the first writes, and all stop when one does. `FAULTS` come in all or in none.
    """
    if recipe.batch_size < ranks.count:
        raise RoadboardError(
            f"A batch of {recipe.batch_size} is too small for {ranks.count} processes. Give --batch-size "
            f"{ranks.count} or more, or start fewer."
        )
    ranks.together(partial(_require_free, out))
    opened: Callable[[], Dataset] = partial(open_dataset, data, recipe)
    if recipe.model == "vip-deeplab":
        opened = partial(open_waymo, data, out / _IMPORTED, import_progress)
        ranks.in_first(opened)  # The others then find the files imported.
    dataset = ranks.together(opened)
    recipe = replace(recipe, clip_length=min(recipe.clip_length, max(map(len, dataset.clips))))
    if recipe.model == "dvis" and recipe.clip_length < 2:
        raise RoadboardError("DVIS learns from clips of two frames or more.")
    # The cure for a divergence or a bad file must not cost the checkpoint.
    settings = asdict(replace(recipe, learning_rate=0)) | {"data": data.resolve().name}
    checkpoint = ranks.together(partial(Checkpoint, out, settings))
    if len(set(ranks.gather((checkpoint.steps_done, sum(map(len, dataset.clips)))))) > 1:
        raise RoadboardError(f"The processes find different files in {data} or {out}. They must share both.")
    plan, runs = ranks.together(partial(_planned, recipe, dataset, checkpoint, model_context, ranks))
    ranks.in_first(partial(out.mkdir, parents=True, exist_ok=True))
    if not _run_stages(runs, plan.network, checkpoint, at_once, model_context.device, goes_on, ranks):
        return False

    def finish() -> None:
        network, words = plan.network, _in_words(recipe, dataset, runs)
        card = WeightsConfig(
            plan.kind, network.architecture, recipe.width, recipe.clip_length, plan.exposure, words
        )
        save(network, card, out)
        checkpoint.remove()
        shutil.rmtree(out / _IMPORTED, ignore_errors=True)

    ranks.in_first(finish)
    return True


def _planned(
    recipe: Recipe, dataset: Dataset, checkpoint: Checkpoint, model_context: ModelContext, ranks: Ranks
) -> tuple[TrainingPlan, list[StageRun]]:
    outliers = Outliers(recipe) if recipe.outliers else None
    torch.manual_seed(recipe.seed)  # Every process starts from the same weights.
    plan = plan_for(recipe, model_context)
    plan.network.to(model_context.device.place)
    if checkpoint.steps_done:
        checkpoint.restore_network(plan.network)
    return plan, [
        StageRun(
            stage,
            Sampler(dataset, recipe, stage.clip_length or recipe.clip_length, plan.size, outliers),
            recipe,
            ranks,
        )
        for stage in plan.stages
    ]


def _run_stages(
    runs: list[StageRun],
    network: nn.Module,
    checkpoint: Checkpoint,
    at_once: int | None,
    device: Device,
    goes_on: Callable[[Step], bool],
    ranks: Ranks,
) -> bool:
    total, done, end = sum(run.steps for run in runs), checkpoint.steps_done, 0
    for run in runs:
        start, end = end, end + run.steps
        if done >= end:
            continue
        optimizer, saved_at = run.prepare(network), time.monotonic()
        if done > start:
            ranks.together(partial(checkpoint.restore_optimizer, optimizer))
        try:
            with closing(run.losses(optimizer, done - start, at_once, device)) as losses:
                for loss in losses:
                    done += 1
                    stops = not goes_on(Step(run.stage.name, done, total, loss)) and done < total
                    wishes = ranks.gather((stops, time.monotonic() > saved_at + CHECKPOINT_SECONDS))
                    if any(map(any, wishes)):
                        ranks.in_first(partial(checkpoint.save, done, network, optimizer))
                        saved_at = time.monotonic()
                    if any(stops for stops, _ in wishes):
                        return False
        except FAULTS as error:  # It comes in every process, and before a step changes any weight.
            if done > checkpoint.steps_done and not isinstance(error, Diverged):
                ranks.in_first(partial(checkpoint.save, done, network, optimizer))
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
