"""Finds the machine's NVIDIA card without PyTorch, and says what PyTorch lacks to use it."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_FIRST_DRIVERS = {12: 525, 13: 580}
"""By CUDA's major version, from its release notes."""
_DEFAULT_CUDA = "13"
_BUILDS = "https://pytorch.org/get-started/locally/"


class Card(NamedTuple):
    name: str
    driver: str | None
    """None if none answers."""


def find_card() -> Card | None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError, IndexError):
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30).stdout
        name, _, driver = lines.splitlines()[0].rpartition(", ")
        return Card(name, driver)
    # The bus shows a card that has no driver too.
    for device in PCI_DEVICES.glob("*"):
        with suppress(OSError):
            vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
            if vendor == _NVIDIA and kind.startswith(_DISPLAY_CLASS):
                return Card("NVIDIA card", None)
    return None


def why_unseen(card: Card, cuda: str | None) -> str:
    """`cuda` is the version that PyTorch was built for."""
    has = f"This machine has driver {card.driver}." if card.driver else "No NVIDIA driver answers here."
    if cuda is None:
        return (
            f"It is a build for the CPU alone. Install one for CUDA from {_BUILDS}. The default one uses "
            f"{_with_driver(_DEFAULT_CUDA)}. {has}"
        )
    if card.driver is None:
        cure = "Install the driver. A container must also be given the GPU."
    elif int(card.driver.partition(".")[0]) < _FIRST_DRIVERS.get(_major(cuda), 10_000):
        cure = f"Update the driver, or install a build for an older CUDA from {_BUILDS}."
    else:
        cure = "Check CUDA_VISIBLE_DEVICES, and restart the machine if the driver was just updated."
    return f"It uses {_with_driver(cuda)}. {has} {cure}"


def why_unfit(capability: tuple[int, int], architectures: list[str], cuda: str, error: str) -> str:
    """For a card that PyTorch sees, and on which its first kernel failed."""
    build = f"It uses {_with_driver(cuda)}."
    if "no kernel image" not in error:
        return f"{build} CUDA says: {error.strip().splitlines()[0]}."
    major, minor = capability
    older = f", such as one for {_with_driver('12.6')}" if capability < (7, 5) else ""
    return (
        f"{build} It has code for {', '.join(architectures)}, and the card is sm_{major}{minor}. "
        f"Install a build for this card from {_BUILDS}{older}."
    )


def _major(cuda: str) -> int:
    return int(cuda.partition(".")[0])


def _with_driver(cuda: str) -> str:
    first = _FIRST_DRIVERS.get(_major(cuda))
    driver = f"NVIDIA driver {first} or newer" if first else "the NVIDIA driver that came with it, or a newer"
    return f"CUDA {cuda}, which needs {driver}"
