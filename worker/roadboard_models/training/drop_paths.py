"""Swin's stochastic depth, drawn so that a clip's luck does not depend on the pass or process that has it."""

from functools import partial

import torch
from torch import Tensor, nn
from transformers.models.swin.modeling_swin import SwinDropPath


class DropPaths:
    def __init__(self, network: nn.Module, batch_size: int) -> None:
        """Takes over the network's own."""
        self._batch_size, self._clips = batch_size, range(batch_size)
        self._generator = torch.Generator()
        for module in network.modules():
            if isinstance(module, SwinDropPath) and module.drop_prob:
                module.forward = partial(self._dropped, module)

    def start_pass(self, seed: int, clips: range, place: torch.device) -> None:
        """`seed` is the step's, and `clips` are the pass's places in the whole batch."""
        self._generator, self._clips = torch.Generator(place).manual_seed(seed), clips

    def _dropped(self, module: SwinDropPath, states: Tensor) -> Tensor:
        if not module.training:
            return states
        frames = len(states) // len(self._clips)
        draws = torch.rand(self._batch_size, frames, generator=self._generator, device=states.device)
        is_kept = draws[self._clips.start : self._clips.stop] >= module.drop_prob
        return states / (1 - module.drop_prob) * is_kept.reshape(-1, *[1] * (states.ndim - 1))
