"""One stage's optimizer and steps."""

import gc
import math
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from roadboard.errors import RoadboardError
from roadboard.limits import MIB
from roadboard_models.devices import Device, explaining_memory, is_out_of_memory
from roadboard_models.prefetch import prefetch_map, queue_length, usable_cores
from roadboard_models.training.batches import Clip, WholeBatch, collate
from roadboard_models.training.drop_paths import DropPaths
from roadboard_models.training.plans import Stage
from roadboard_models.training.ranks import Ranks
from roadboard_models.training.recipes import Recipe
from roadboard_models.training.sampling import Sampler

MEMORY_OPTIONS = "--at-once, --width or --crop"
_DECAY_POWER = 0.9
_AT_ONCE_ON_A_CPU = 2
_LOADING_BYTES_A_FRAME = 64 * MIB
"""A Cityscapes frame and its labels, as they are read and at twice their size."""


class Diverged(RoadboardError):
    """The present weights are of no use."""


class StageRun:
    def __init__(self, stage: Stage, sampler: Sampler, recipe: Recipe, ranks: Ranks) -> None:
        self.stage, self._sampler, self._recipe = stage, sampler, recipe
        self._ranks = ranks
        self.steps = recipe.steps or math.ceil(
            (recipe.epochs or 0) * len(sampler.windows) / recipe.batch_size
        )

    def prepare(self, network: nn.Module) -> torch.optim.Optimizer:
        """Freezes all but the stage's own parts. Batch norm keeps its pretrained statistics."""
        shares = {module: share for part, share in self.stage.rates.items() for module in part.modules()}
        self._drop_paths = DropPaths(network, self._recipe.batch_size)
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
        self, optimizer: torch.optim.Optimizer, first: int, at_once: int | None, device: Device
    ) -> Generator[float, None, None]:
        """Takes a step for each that it yields. The network sees `at_once` clips of a batch at a time.

        By default a GPU takes as many as fit in its memory, so that a step waits for it as seldom as can be.
        """
        recipe, ranks = self._recipe, self._ranks
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        share = ranks.share_of(recipe.batch_size)
        self._may_shrink = at_once is None and device.is_cuda
        self._at_once = at_once or (len(share) if self._may_shrink else _AT_ONCE_ON_A_CPU)

        def load(number: int) -> Clip:
            sample = self._sampler.draw(number)
            return Clip.of(sample, self.stage.targets(sample.labels), device)

        numbers = (step * recipe.batch_size + place for step in range(first, self.steps) for place in share)
        ahead = queue_length(_LOADING_BYTES_A_FRAME * len(self._sampler.windows[0]), burst=len(share))
        with closing(prefetch_map(load, numbers, usable_cores(), ahead)) as loaded:
            for step in range(first, self.steps):
                clips = ranks.together(lambda: list(islice(loaded, len(share))))
                rate = recipe.learning_rate * (1 - recipe.decays * step / self.steps) ** _DECAY_POWER
                for group in optimizer.param_groups:
                    group["lr"] = rate * group["share"]
                whole = WholeBatch.of(clips, ranks)
                own = ranks.together(partial(self._gradients, optimizer, step, clips, whole, device))
                total = ranks.sum_up(parameters, own)
                norm = nn.utils.clip_grad_norm_(parameters, recipe.largest_gradient)
                loss, length = torch.stack([total, norm]).tolist()
                if not math.isfinite(loss + length):
                    raise Diverged(f"The training diverged at step {step + 1}. Try a lower --learning-rate.")
                optimizer.step()
                yield loss

    def _gradients(
        self,
        optimizer: torch.optim.Optimizer,
        step: int,
        clips: list[Clip],
        whole: WholeBatch,
        device: Device,
    ) -> Tensor:
        """Returns this process's part of the step's loss."""
        with explaining_memory(MEMORY_OPTIONS):
            while True:
                optimizer.zero_grad()
                try:
                    return self._passes(step, clips, whole, device)
                except RuntimeError as error:
                    if not (is_out_of_memory(error) and self._may_shrink and self._at_once > 1):
                        raise
                self._at_once = math.ceil(self._at_once / 2)
                # The failed pass left the whole card with PyTorch, and cuBLAS and new kernels need some.
                gc.collect()
                torch.cuda.empty_cache()

    def _passes(self, step: int, clips: list[Clip], whole: WholeBatch, device: Device) -> Tensor:
        recipe, losses = self._recipe, []
        share = self._ranks.share_of(recipe.batch_size)
        step_seed = int(np.random.default_rng([recipe.seed, 3, step]).integers(2**63))
        for start in range(0, len(clips), self._at_once):
            own = slice(start, start + self._at_once)
            torch.manual_seed(clips[start].seed + 1)
            self._drop_paths.start_pass(step_seed, share[own], device.place)
            with device.autocast():
                loss = (
                    self.stage.loss(collate(clips[own], whole, device)) * len(clips[own]) / recipe.batch_size
                )
            with device.tf32():
                torch.autograd.backward(loss)
            losses.append(loss.detach().float())
        return torch.stack(losses).sum()
