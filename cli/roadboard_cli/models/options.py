"""What training and running share."""

from enum import StrEnum
from typing import Annotated

from typer import Option


class DeviceName(StrEnum):
    CPU = "cpu"
    CPU_BF16 = "cpu-bf16"
    CUDA = "cuda"


DeviceOption = Annotated[
    DeviceName | None,
    Option(
        help="Where the network runs. By default on CUDA, if the machine has an NVIDIA card. `cpu-bf16` is "
        "faster on a CPU with bf16 instructions."
    ),
]
Seed = Annotated[int | None, Option(metavar="N", min=0, max=2**31 - 1, help="The random seed. By default 0.")]
