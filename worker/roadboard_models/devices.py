"""Where a network runs, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from roadboard.errors import RoadboardError


@dataclass(frozen=True)
class Device:
    place: torch.device
    is_bf16: bool = False

    @classmethod
    def named(cls, name: str | None) -> "Device":
        """`cpu` or `cuda`. By default CUDA, where there is any."""
        if name == "cpu-bf16":
            return cls(torch.device("cpu"), is_bf16=True)
        if name == "cuda" and not torch.cuda.is_available():
            raise RoadboardError("PyTorch finds no CUDA device.")
        if name == "cpu" or not torch.cuda.is_available():
            return cls(torch.device("cpu"))
        return cls(torch.device("cuda"), torch.cuda.is_bf16_supported(including_emulation=False))

    @property
    def is_cuda(self) -> bool:
        return self.place.type == "cuda"

    @property
    def batch_size(self) -> int:
        """A CPU gains nothing from batches."""
        return 4 if self.is_cuda else 1

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.is_bf16)

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.place) if self.is_cuda else "CPU"
        return f"{name}, {'bf16' if self.is_bf16 else 'float32'}"


@contextmanager
def explaining_memory(options: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RoadboardError(f"The device ran out of memory. Try a lower {options}.") from None


def full_precision(tensor: torch.Tensor) -> torch.autocast:
    """For steps whose results bf16's 8 bits would visibly round."""
    return torch.autocast(tensor.device.type, enabled=False)
