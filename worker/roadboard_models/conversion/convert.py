"""From a published checkpoint to a folder of weights."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from roadboard.errors import RoadboardError
from roadboard.model_catalog import CHECKPOINTS, EXPOSURES, checkpoint_kind
from roadboard.util.problems import printable
from roadboard_models.conversion.architecture import architecture_of
from roadboard_models.conversion.exposure import Exposure, exposure_of, published_name
from roadboard_models.conversion.names import QUERIES, UNUSED, origin_of, usual_name
from roadboard_models.conversion.reading import read_checkpoint
from roadboard_models.mask2former.network import MaskTransformer
from roadboard_models.weights import WeightsConfig, save

_UNO_CLASSES = 20


def convert(model: str, file: Path, out: Path, is_exposed: bool | None = None) -> dict[str, str]:
    """Returns what it found, in words."""
    kind = checkpoint_kind(model)
    if is_exposed and kind not in EXPOSURES:
        raise RoadboardError(
            "Mask2Former has no outlier exposure of its own. Name the method that gave it one."
        )
    if out.is_file() or any(out.glob("[!.]*")):
        raise RoadboardError(f"{out} exists and is not empty. Choose a new or empty folder.")
    published = read_checkpoint(file)
    tensors = {usual_name(name): each for name, each in published.tensors.items() if not UNUSED.search(name)}
    network = _empty_network(tensors, file)
    _require_kind(network, kind, file)
    exposure = (
        exposure_of(kind, published, file)
        if is_exposed is None
        else Exposure(is_exposed, "stated at its conversion")
    )
    network.load_state_dict(_renamed(tensors, network, file), assign=True)
    with file.open("rb") as opened:
        digest = hashlib.file_digest(opened, "sha256").hexdigest()
    name = printable(published_name(file), 100)
    card = WeightsConfig(
        "mask2former",
        network.architecture,
        width=None,
        clip_length=1,
        exposure=kind if exposure.is_exposed else None,
        exposure_evidence=exposure.evidence,
        training="by others" + (f"; {published.steps:,} steps in its last stage" if published.steps else ""),
        source=f"{name}, converted as {CHECKPOINTS[kind].title}, SHA-256 {digest}",
    )
    out.mkdir(parents=True, exist_ok=True)
    save(network, card, out)
    used = (
        f"{len(tensors):,} used, and {len(published.tensors) - len(tensors):,} that have no effect left out"
    )
    return {"Network": network.in_words, "Tensors": used} | card.in_words


def _empty_network(tensors: Mapping[str, Tensor], file: Path) -> MaskTransformer:
    if not any(name.startswith(QUERIES) for name in tensors):
        raise RoadboardError(f"{file} holds no Mask2Former in detectron2's format.")
    try:
        with torch.device("meta"):
            return MaskTransformer(architecture_of(tensors))
    except KeyError as error:
        raise RoadboardError(
            f"{file} is not a Mask2Former on Swin or ResNet: it lacks {error.args[0]}."
        ) from None
    except (ValueError, TypeError, IndexError, AssertionError, ZeroDivisionError, RuntimeError):
        raise RoadboardError(f"The tensors in {file} have sizes that no Mask2Former has.") from None


def _require_kind(network: MaskTransformer, kind: str, file: Path) -> None:
    if network.architecture["has_background_attention"]:
        fitting = ["mask2anomaly"]
    else:
        fitting = ["rba"] if network.architecture["has_one_scale"] else ["mask2former", "eam"]
    if kind not in fitting:
        raise RoadboardError(
            f"{file} is not a checkpoint of {CHECKPOINTS[kind].title}. It has {network.in_words}. "
            f"Convert it as {' or '.join(fitting)}."
        )
    if kind == "eam" and network.core.config.num_labels == _UNO_CLASSES:
        raise RoadboardError(
            f"{file} has a 20th class, as UNO's checkpoints have for outliers. EAM's have Cityscapes' 19."
        )


def _renamed(tensors: Mapping[str, Tensor], network: MaskTransformer, file: Path) -> dict[str, Tensor]:
    """Every tensor of the file must have its place, and every place its tensor."""
    places = network.state_dict()
    origins = {ours: origin for ours in places if (origin := origin_of(ours))}
    needed = {origin.name for origin in origins.values()}
    if lacking := sorted(needed - tensors.keys()):
        raise RoadboardError(f"{file} lacks {len(lacking):,} of its tensors, such as {lacking[0]}.")
    if unknown := sorted(tensors.keys() - needed):
        raise RoadboardError(
            f"{file} is another network. Tensors that have no place in this one: {len(unknown):,}, "
            f"such as {printable(unknown[0], 200)}."
        )
    renamed = {ours: _unread(ours, place, network) for ours, place in places.items() if ours not in origins}
    for ours, (name, third) in origins.items():
        tensor, (rows, *others) = tensors[name], places[ours].shape
        if (shape := list(tensor.shape)) != (wanted := [rows if third is None else 3 * rows, *others]):
            raise RoadboardError(f"In {file}, {name} has the size {shape}, and its network needs {wanted}.")
        part = tensor if third is None else tensor.chunk(3)[third]
        renamed[ours] = part.to(torch.float32, copy=True)
        if not renamed[ours].isfinite().all():
            raise RoadboardError(f"In {file}, {name} has values that are NaN or infinite.")
    return renamed


def _unread(name: str, place: Tensor, network: MaskTransformer) -> Tensor:
    """As a new network has them: the loss's class weights, Swin's unused last norm, and counters."""
    tensor = torch.full_like(place, name.endswith("weight"), device="cpu")
    if name.endswith("empty_weight"):
        tensor[-1] = network.core.config.no_object_weight
    return tensor
