"""What a model tells the training loop."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from torch import Tensor, nn

from roadboard_models.preprocessing import Size
from roadboard_models.registry import ModelContext
from roadboard_models.training.recipes import Recipe

_PACKAGES = {"cc-sam2": "sam2", "vip-deeplab": "vip_deeplab"}


class Batch(NamedTuple):
    pixels: Tensor
    """By clip, frame, colour, row and column."""
    labels: Tensor
    """By clip, frame, row and column."""
    keys: Sequence[Hashable]
    """For each frame. Without a crop or outliers, equal keys mean equal pixels."""


@dataclass(frozen=True)
class Stage:
    name: str
    rates: Mapping[nn.Module, float]
    """The parts that learn, each with its share of the learning rate. Later ones override, and 0 freezes."""
    loss: Callable[[Batch], Tensor]
    clip_length: int | None = None
    """Where it is not the recipe's."""


@dataclass(frozen=True)
class TrainingPlan:
    kind: str
    network: Any
    """A module with an `architecture`, from which it can be built again."""
    stages: Sequence[Stage]
    size: Size | None = None
    """For a network that takes only one."""
    exposure: str | None = None


def plan_for(recipe: Recipe, model_context: ModelContext) -> TrainingPlan:
    """Each package of models has a `training.plan` like this one."""
    module = import_module(f"roadboard_models.{_PACKAGES.get(recipe.model, 'mask2former')}.training")
    return module.plan(recipe, model_context)
