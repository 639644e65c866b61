"""One stage's optimizer and steps."""

import math
from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import nn

from roadboard.errors import RoadboardError
from roadboard.util.parallel import default_jobs
from roadboard_models.devices import Device
from roadboard_models.prefetch import batched, prefetch_map
from roadboard_models.training.plans import Stage
from roadboard_models.training.recipes import Recipe
from roadboard_models.training.sampling import Sampler, collate

_DECAY_POWER = 0.9


class Diverged(RoadboardError):
    """The present weights are of no use."""


class StageRun:
    def __init__(self, stage: Stage, sampler: Sampler, recipe: Recipe) -> None:
        self.stage, self._sampler, self._recipe = stage, sampler, recipe
        self.steps = recipe.steps or math.ceil(
            (recipe.epochs or 0) * len(sampler.windows) / recipe.batch_size
        )

    def prepare(self, network: nn.Module) -> torch.optim.Optimizer:
        """Freezes all but the stage's own parts. Batch norm keeps its pretrained statistics."""
        shares = {module: share for part, share in self.stage.rates.items() for module in part.modules()}
        groups = defaultdict(list)
        for module in network.modules():
            share = shares.get(module, 0)
            module.training = share > 0 and not isinstance(module, nn.BatchNorm2d)
            for parameter in module.parameters(recurse=False):
                if parameter.requires_grad_(share > 0).requires_grad:
                    groups[share, parameter.ndim > 1 and not isinstance(module, nn.Embedding)].append(
                        parameter
                    )
        return torch.optim.AdamW(
            [
                {"params": parameters, "share": share, "weight_decay": self._recipe.weight_decay * decays}
                for (share, decays), parameters in groups.items()
            ],
            fused=True,
        )

    def losses(
        self, optimizer: torch.optim.Optimizer, first: int, at_once: int, device: Device
    ) -> Iterator[float]:
        """Takes a step for each that it yields. The network sees `at_once` clips of a batch at a time."""
        recipe = self._recipe
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        numbers = range(first * recipe.batch_size, self.steps * recipe.batch_size)
        samples = prefetch_map(self._sampler.draw, numbers, default_jobs())
        for step, batch in enumerate(batched(samples, recipe.batch_size), start=first):
            torch.manual_seed(recipe.seed << 32 | step)
            rate = recipe.learning_rate * (1 - recipe.decays * step / self.steps) ** _DECAY_POWER
            for group in optimizer.param_groups:
                group["lr"] = rate * group["share"]
            optimizer.zero_grad()
            total = 0.0
            for part in batched(batch, at_once):
                with device.autocast():
                    loss = self.stage.loss(collate(part, device, self.stage)) * len(part) / len(batch)
                torch.autograd.backward(loss)
                total += loss.item()
            if not math.isfinite(
                total + float(nn.utils.clip_grad_norm_(parameters, recipe.largest_gradient))
            ):
                raise Diverged(f"The training diverged at step {step + 1}. Try a lower --learning-rate.")
            optimizer.step()
            yield total
