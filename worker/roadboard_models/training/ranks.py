"""The processes that torchrun starts for one training. Each takes a share of every batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from roadboard.errors import RoadboardError
from roadboard_models.devices import Device

Value = TypeVar("Value")

FAULTS = (RoadboardError, OSError)
"""Those that a user can put right."""
_LONGEST_WAIT = timedelta(days=1)
"""The others wait while the first imports Waymo's files. torchrun ends them all when one dies."""


@dataclass(frozen=True)
class Ranks:
    """Every process must make the same calls in the same order."""

    number: int = 0
    count: int = 1

    def share_of(self, total: int) -> range:
        return range(total * self.number // self.count, total * (self.number + 1) // self.count)

    def gather(self, value: Value) -> list[Value]:
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def together(self, work: Callable[[], Value]) -> Value:
        """If it fails in one process it fails in all, so that none is left waiting."""
        try:
            result = work()
        except FAULTS as error:
            self.gather(str(error))
            raise
        for fault in self.gather(None):
            if fault is not None:
                raise RoadboardError(fault)
        return result

    def in_first(self, work: Callable[[], object]) -> None:
        """The others wait for it."""
        self.together(work if self.number == 0 else lambda: None)

    def sum_up(self, parameters: Sequence[Tensor], loss: Tensor) -> Tensor:
        """Sums the gradients in place, and returns the summed loss. An unused parameter keeps no gradient.

        Unlike DistributedDataParallel, this lets each process take as many passes as its memory needs.
        """
        if self.count == 1:
            return loss
        has_gradients = zip(*self.gather([each.grad is not None for each in parameters]), strict=True)
        used = [each for each, has in zip(parameters, has_gradients, strict=True) if any(has)]
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in used]
        flat = torch.cat([each.flatten() for each in (*gradients, loss)])
        distributed.all_reduce(flat)
        *sums, total = flat.split([each.numel() for each in (*gradients, loss)])
        for parameter, gradient, summed in zip(used, gradients, sums, strict=True):
            parameter.grad = gradient.copy_(summed.view(gradient.shape))
        return total[0]


ALONE = Ranks()


@contextmanager
def joined(device: Device) -> Iterator[Ranks]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ALONE
        return
    # Python's objects then go by the CPU, and never wait for the GPU.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.is_cuda else "gloo", timeout=_LONGEST_WAIT)
    distributed.all_reduce(torch.zeros(1, device=device.place))  # NCCL takes its memory before batches can.
    # Leaving NCCL waits for the others, so a process that fails alone must just end.
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size())
    except FAULTS:
        distributed.destroy_process_group()
        raise
    distributed.destroy_process_group()
