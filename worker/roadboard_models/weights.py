"""Finds weights in a folder or on the Hugging Face hub, and reads and writes those that we make."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from roadboard.errors import RoadboardError
from roadboard.limits import MIB
from roadboard.model_catalog import MODELS, WeightsUsed
from roadboard.util.problems import printable

FORMAT_VERSION = 1
CONFIG, TENSORS, CHECKPOINT = "config.json", "model.safetensors", "checkpoint.safetensors"
_SHARDS = "model-*-of-*.safetensors"
_DOWNLOADED = [TENSORS, _SHARDS, "*.json", "merges.txt"]
_CONVERT = "`roadboard models convert` makes such a folder from a detectron2 checkpoint."

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class WeightsConfig:
    """The config.json of weights that we train or convert."""

    network: str
    architecture: dict[str, Any]
    width: int | None
    """None where the network takes frames at their own size, or has only one size."""
    clip_length: int
    exposure: str | None
    training: str
    """In words."""
    source: str | None = None
    """The file that they were converted from, in words."""
    exposure_evidence: str | None = None
    """How a converted file's exposure is known, in words."""

    @property
    def in_words(self) -> dict[str, str]:
        exposure = f"{MODELS[self.exposure].title}'s" if self.exposure in MODELS else "none"
        source = {"Source": self.source} if self.source else {}
        evidence = {"Evidence of exposure": self.exposure_evidence} if self.exposure_evidence else {}
        return {"Training": self.training, **source, "Outlier exposure": exposure, **evidence}


@dataclass(frozen=True)
class Weights:
    name: str
    """Fit to publish: never a folder's whole path."""
    folder: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / CONFIG).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            raise RoadboardError(f"{self.name} has no readable {CONFIG}.") from None

    @property
    def kind(self) -> str:
        """One of our networks, or a model type of transformers."""
        return printable(str(self.config.get("network") or self.config.get("model_type")), 60)

    @cached_property
    def card(self) -> WeightsConfig | None:
        values = dict(self.config)
        if (version := values.pop("roadboard_format", None)) is None:
            return None
        if version != FORMAT_VERSION:
            raise RoadboardError(f"{self.name} needs a newer Roadboard.")
        try:
            return WeightsConfig(**values)
        except TypeError:
            raise self.damaged() from None

    @property
    def files(self) -> list[Path]:
        return list(self.folder.glob(TENSORS)) or sorted(self.folder.glob(_SHARDS))

    @cached_property
    def used(self) -> WeightsUsed:
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                while block := file.read(MIB):
                    digest.update(block)
        return WeightsUsed(self.name, digest.hexdigest())

    def require_card(self, network: str, trained_by: str) -> WeightsConfig:
        if self.card is None or self.card.network != network:
            raise RoadboardError(
                f"{self.name} holds {self.kind} weights, and this needs {network} weights. "
                f"Make them with `roadboard models train {trained_by}`."
            )
        return self.card

    def load_into(self, network: Network) -> Network:
        try:
            network.load_state_dict(load_file(self.folder / TENSORS))
        except (SafetensorError, RuntimeError, FileNotFoundError):
            raise self.damaged() from None
        return network

    def require_trained(self, network: nn.Module) -> None:
        """Every normalisation starts with scales of exactly 1, and any training moves them."""
        norms = [module for module in network.modules() if isinstance(module, nn.LayerNorm | nn.GroupNorm)]
        if all(bool((norm.weight == 1).all()) for norm in norms):
            raise RoadboardError(f"{self.name} has never been trained. A baseline needs trained weights.")

    def damaged(self) -> RoadboardError:
        return RoadboardError(f"The weights in {self.name} are damaged, or do not fit their {CONFIG}.")


def locate(source: str, base: Path) -> Weights:
    """A folder, which may be relative to `base`; or else `owner/name` or `owner/name@revision` on the hub."""
    if (folder := base / source).is_dir():
        weights = Weights(folder.resolve().name, folder)
    elif folder.is_file():
        raise RoadboardError(
            f"{source} is a file. Give the folder that holds {TENSORS} and {CONFIG}. {_CONVERT}"
        )
    else:
        weights = Weights(source, _download(source))
    if (weights.folder / CHECKPOINT).exists() and not weights.files:
        raise RoadboardError(f"The training of {weights.name} has not finished. Give its command again.")
    if not weights.files:
        raise RoadboardError(
            f"{weights.name} has no {TENSORS}. Other formats can run code, and are not read. {_CONVERT}"
        )
    return weights


def save(network: nn.Module, card: WeightsConfig, out: Path) -> None:
    partial = out / f".{TENSORS}"
    save_file({name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}, partial)
    (out / CONFIG).write_text(json.dumps({"roadboard_format": FORMAT_VERSION, **asdict(card)}, indent=1))
    shutil.copymode(out / CONFIG, partial)  # safetensors writes for the owner alone.
    partial.replace(out / TENSORS)


def _download(source: str) -> Path:
    repository, _, revision = source.partition("@")
    if repository.count("/") != 1 or repository.startswith(("/", ".", "~")):
        raise RoadboardError(f"There is no folder {source}, and a name on the hub is OWNER/NAME.")
    try:
        return Path(snapshot_download(repository, revision=revision or None, allow_patterns=_DOWNLOADED))
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise RoadboardError(
            f"There is no folder {source}, and the Hugging Face hub does not give it: {reason}"
        ) from None
