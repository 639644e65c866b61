"""An unfinished training, in one file that is replaced in one step."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import Optimizer

from roadboard.errors import RoadboardError
from roadboard_models.weights import CHECKPOINT


class Checkpoint:
    def __init__(self, out: Path, settings: dict[str, Any]) -> None:
        """Refuses one that was made with other settings."""
        self._path, self._settings = out / CHECKPOINT, json.loads(json.dumps(settings))
        self.steps_done = 0
        if not self._path.exists():
            return
        try:
            with safe_open(self._path, "pt") as file:
                facts = json.loads(file.metadata()["roadboard"])
        except (SafetensorError, KeyError, TypeError):
            raise RoadboardError(f"{self._path} is damaged. Delete it to start again.") from None
        for name, value in self._settings.items():
            if (before := facts["settings"].get(name)) != value:
                raise RoadboardError(
                    f"{out} has an unfinished training with {name} {before}, not {value}. "
                    "Give the same settings to go on, or another folder."
                )
        self.steps_done = facts["steps_done"]

    def restore_network(self, network: nn.Module) -> None:
        try:
            network.load_state_dict(self._part("network/"))
        except RuntimeError:
            raise RoadboardError(f"The weights that {self._path} was started from have changed.") from None

    def restore_optimizer(self, optimizer: Optimizer) -> None:
        state: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        for name, tensor in self._part("optimizer/").items():
            number, _, key = name.partition("/")
            state[int(number)][key] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})

    def save(self, steps_done: int, network: nn.Module, optimizer: Optimizer) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
        for number, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{number}/{key}": tensor for key, tensor in state.items()}
        partial = self._path.with_name(f".{CHECKPOINT}")
        facts = {"roadboard": json.dumps({"steps_done": steps_done, "settings": self._settings})}
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, partial, facts)
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(self._path)

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)

    def _part(self, prefix: str) -> dict[str, Any]:
        tensors = load_file(self._path)
        return {name.removeprefix(prefix): each for name, each in tensors.items() if name.startswith(prefix)}
