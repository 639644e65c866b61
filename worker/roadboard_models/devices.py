"""Where a network runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from roadboard.errors import RoadboardError
from roadboard_models import nvidia

_NO_MEMORY = ("CUDA error: out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED")


class UnusableCard(RoadboardError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"PyTorch {torch.__version__} cannot use this machine's {name}. {reason} To use the CPU, which "
            "is far slower, give --device cpu, or start a worker with ROADBOARD_MODEL_DEVICE=cpu."
        )


@dataclass(frozen=True)
class Device:
    place: torch.device
    is_bf16: bool = False

    @classmethod
    def named(cls, name: str | None) -> "Device":
        """`cpu`, `cpu-bf16` or `cuda`. By default the CPU only if no NVIDIA card is there to be seen."""
        is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        if name in ("cpu", "cpu-bf16") or (is_hidden and not name):
            return cls(torch.device("cpu"), is_bf16=name == "cpu-bf16")
        if torch.cuda.is_available():
            return cls(_working_card(), torch.cuda.is_bf16_supported(including_emulation=False))
        if card := nvidia.find_card():
            raise UnusableCard(card.name, nvidia.why_unseen(card, torch.version.cuda))
        if name:
            raise RoadboardError("PyTorch finds no CUDA device, and this machine shows no NVIDIA card.")
        return cls(torch.device("cpu"))

    @property
    def is_cuda(self) -> bool:
        return self.place.type == "cuda"

    @property
    def batch_size(self) -> int:
        """A CPU gains nothing from batches."""
        return 4 if self.is_cuda else 1

    @contextmanager
    def autocast(self) -> Iterator[None]:
        """For a network's body. Scores are made outside it, where nothing rounds them into ties."""
        with torch.autocast(self.place.type, torch.bfloat16, enabled=self.is_bf16), self.tf32():
            yield

    @contextmanager
    def tf32(self) -> Iterator[None]:
        """Cards that have bf16 have TF32 too, for the products that stay in float32. cuDNN uses it anyway."""
        products = torch.backends.cuda.matmul
        before = products.fp32_precision
        products.fp32_precision = "tf32" if self.is_cuda and self.is_bf16 else before
        try:
            yield
        finally:
            products.fp32_precision = before

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.place) if self.is_cuda else "CPU"
        return f"{name}, {'bf16' if self.is_bf16 else 'float32'}"


def _working_card() -> torch.device:
    """Under torchrun, this process's own. PyTorch also calls a card available that it has no code for."""
    number, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > count:
        raise RoadboardError(f"Each process needs a GPU of its own, and PyTorch sees {count}.")
    place = torch.device("cuda", number)
    try:
        torch.cuda.set_device(place)
        torch.ones(1, device=place).add(1).item()
    except RuntimeError as error:
        build = torch.cuda.get_arch_list(), str(torch.version.cuda)
        reason = nvidia.why_unfit(torch.cuda.get_device_capability(place), *build, str(error))
        raise UnusableCard(torch.cuda.get_device_name(place), reason) from None
    return place


def is_out_of_memory(error: RuntimeError) -> bool:
    """CUDA's kernels, cuBLAS and cuDNN take memory beside PyTorch's allocator, and fail in their own ways."""
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _NO_MEMORY)


@contextmanager
def explaining_memory(options: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise RoadboardError(f"The device ran out of memory. Try a lower {options}.") from None


def full_precision(tensor: torch.Tensor) -> torch.autocast:
    """For steps whose results bf16's 8 bits would visibly round."""
    return torch.autocast(tensor.device.type, enabled=False)
