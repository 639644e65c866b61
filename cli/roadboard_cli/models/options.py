"""What training and running share."""

from enum import StrEnum
from typing import Annotated

from typer import Option


class DeviceName(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


DeviceOption = Annotated[DeviceName | None, Option(help="By default CUDA, where there is any.")]
Seed = Annotated[int | None, Option(metavar="N", min=0, max=2**31 - 1)]
