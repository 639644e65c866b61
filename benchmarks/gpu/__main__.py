"""The reference models' speed on a GPU, and their agreement with the CPU. It downloads nothing.

Without a GPU it measures only what the CPU must do around one.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.gpu import cpu_side
from benchmarks.gpu.networks import NETWORKS
from benchmarks.measuring import machine
from roadboard_models.devices import Device

_SECONDS = 450
"""With the start and the clean-up, under eight minutes."""
_SLACK = 1.5
"""A network may take this many times its even share of the time that is left."""
_COLUMNS = {
    "forward": "Forward passes alone, images a second",
    "run": "Whole run",
    "training": "Training",
    "agreement": "Error of the first pass and of the maps, in float32; as it runs",
}


def row_of(command: list[str], seconds: float) -> list[str]:
    """With the figures that it had printed, however it ended."""
    try:
        printed, missing = subprocess.run(command, stdout=subprocess.PIPE, timeout=seconds).stdout, "failed"
    except subprocess.TimeoutExpired as late:
        printed, missing = late.stdout or b"", "out of time"
    lines = [line for line in printed.splitlines() if line.startswith(b'{"') and line.endswith(b'"}')]
    figures = {name: figure for line in lines for name, figure in json.loads(line).items()}
    return [figures.get(name, missing) for name in _COLUMNS]


def main() -> None:
    deadline = time.monotonic() + _SECONDS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"Only these of: {', '.join(NETWORKS)}.")
    parser.add_argument("--device", choices=["cuda", "cpu", "cpu-bf16"], help="Run the networks here.")
    parser.add_argument("--tiny", action="store_true", help="Tiny networks and frames, to try it on a CPU.")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(NETWORKS):
        parser.error(f"{min(unknown)} is not one of: {', '.join(NETWORKS)}")
    device, has_failed = Device.named(arguments.device), False
    print(f"{device}; {machine()}\n", flush=True)
    with TemporaryDirectory() as folder:
        if not arguments.models:
            cpu_side.measure(Path(folder), 16 if arguments.tiny else 1)
        if not (device.is_cuda or arguments.device or arguments.tiny or arguments.models):
            print("\nThere is no GPU, so no network was run.")
            return
        print(f"\n| Model | {' | '.join(_COLUMNS.values())} |\n{'|---' * (1 + len(_COLUMNS))}|", flush=True)
        models = arguments.models or list(NETWORKS)
        options = [folder, arguments.device or device.place.type, "tiny" if arguments.tiny else "paper"]
        for number, model in enumerate(models):
            seconds = (deadline - time.monotonic()) * min(1, _SLACK / (len(models) - number))
            row = row_of([sys.executable, "-m", "benchmarks.gpu.one_network", model, *options], seconds)
            shutil.rmtree(Path(folder, model), ignore_errors=True)
            print(f"| {model} | {' | '.join(row)} |", flush=True)
            has_failed |= any(figure.startswith(("failed", "out of time")) for figure in row)
    sys.exit(int(has_failed))


if __name__ == "__main__":
    main()
