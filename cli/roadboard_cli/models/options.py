"""What training and running share."""

from enum import StrEnum
from typing import Annotated

from typer import Option


class DeviceName(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


DeviceOption = Annotated[
    DeviceName | None, Option(help="Where the network runs. By default on CUDA, if it is available.")
]
Seed = Annotated[int | None, Option(metavar="N", min=0, max=2**31 - 1, help="The random seed. By default 0.")]
