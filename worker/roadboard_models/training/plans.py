"""What a model tells the training loop."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor, nn

from roadboard_models.preprocessing import Size
from roadboard_models.registry import ModelContext
from roadboard_models.training.recipes import Recipe

_PACKAGES = {"cc-sam2": "sam2", "vip-deeplab": "vip_deeplab"}


class Targets(NamedTuple):
    """What a loss needs to know of one clip's labels. The loading threads work it out."""

    counts: Sequence[float] = ()
    """What the loss's sums are divided by, such as the number of labelled pixels."""
    maps: Sequence[NDArray[Any]] = ()
    """Each ends in the labels' rows and columns."""
    classes: Sequence[int] = ()


class Batch(NamedTuple):
    """The clips of a step that go through the network together."""

    pixels: Tensor
    """By clip, frame, colour, row and column."""
    labels: Tensor
    """By clip, frame, row and column."""
    keys: Sequence[Hashable]
    """For each frame. Without a crop or outliers, equal keys mean equal pixels."""
    counts: Sequence[float] = ()
    """These clips' even share of the whole step's counts, each of which is at least 1. A loss that divides by
    them does not depend on how a step is cut up among passes and processes."""
    maps: Sequence[Tensor] = ()
    """By clip, and padded with 0."""
    classes: Sequence[Sequence[int]] = ()
    seeds: Sequence[int] = ()
    """For each clip's random draws."""


@dataclass(frozen=True)
class Stage:
    name: str
    rates: Mapping[nn.Module, float]
    """The parts that learn, each with its share of the learning rate. Later ones override, and 0 freezes."""
    loss: Callable[[Batch], Tensor]
    clip_length: int | None = None
    """Where it is not the recipe's."""
    targets: Callable[[NDArray[Any]], Targets] = lambda labels: Targets()
    """From a clip's labels, by frame, row and column."""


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
