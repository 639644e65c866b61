"""Copies between the host and a device that do not make the calling thread wait.

On CUDA they go through pinned memory, on streams of their own, while the network works.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def pinned(tensor: Tensor, place: torch.device) -> Tensor:
    """Ready for `to_device`. It is a copy, which a loading thread should make."""
    return tensor.pin_memory() if place.type == "cuda" else tensor


def to_device(tensor: Tensor, place: torch.device) -> Tensor:
    if place.type != "cuda":
        return tensor.to(place)
    working, copying = torch.cuda.current_stream(place), _stream(place, "to the device")
    with torch.cuda.stream(copying):
        there = tensor.pin_memory().to(place, non_blocking=True)
    working.wait_stream(copying)
    there.record_stream(working)  # Or its memory could go to the next copy while it is still read.
    return there


def to_host(tensor: Tensor) -> Callable[[], NDArray[Any]]:
    """Any thread may call the result, which waits for the copy. The tensor must not change any more."""
    if not tensor.is_cuda:
        array = tensor.cpu().numpy()
        return lambda: array
    tensor, copying = tensor.contiguous(), _stream(tensor.device, "to the host")
    here = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
    copying.wait_stream(torch.cuda.current_stream(tensor.device))
    with torch.cuda.stream(copying):
        here.copy_(tensor, non_blocking=True)
    tensor.record_stream(copying)
    copied = torch.cuda.Event(blocking=True)  # A thread that waits for it sleeps instead of spinning.
    copied.record(copying)
    array = here.numpy()

    def arrived() -> NDArray[Any]:
        copied.synchronize()
        return array

    return arrived


@cache
def _stream(place: torch.device, direction: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(place)
