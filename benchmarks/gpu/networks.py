"""Each network at its paper's size, with random weights."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers as hf
from torch import nn

from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.registry import ModelContext
from roadboard_models.training.plans import TrainingPlan, plan_for
from roadboard_models.training.recipes import RECIPES, Recipe
from roadboard_models.weights import WeightsConfig, save
from tests.support.tiny_models import save_tiny


class Network(NamedTuple):
    recipe: str | None
    encoder: str


NETWORKS = {
    "max-logit": Network("mask2former", "swin-l"),
    "rba": Network("rba-base", "swin-b"),
    "mask2anomaly": Network("mask2anomaly-base", "resnet-50"),
    "m2f-video": Network("m2f-video", "swin-b"),
    "hm2f-video": Network("hm2f-video", "sam2-b+"),
    "dvis": Network("dvis", "swin-b"),
    "cc-sam2": Network("cc-sam2", "sam2-b+"),
    "vip-deeplab": Network("vip-deeplab", "resnet-50"),
    "zs-sam2": Network(None, "sam2-l"),
}
"""By a model that runs on it. The other scores, EAM and AEM have max logit's."""


def _swin(width: int) -> Any:
    heads = [width // 32 << stage for stage in range(4)]
    config = hf.SwinConfig(
        image_size=384, embed_dim=width, depths=[2, 2, 18, 2], num_heads=heads, window_size=12
    )
    return hf.SwinForImageClassification(config)


def _sam2(
    width: int, blocks: list[int], global_blocks: list[int], windows: list[int], background: int
) -> Any:
    widths = [width << stage for stage in range(4)]
    hiera = hf.Sam2HieraDetConfig(
        hidden_size=width,
        num_attention_heads=2,
        blocks_per_stage=blocks,
        embed_dim_per_stage=widths,
        num_attention_heads_per_stage=[2, 4, 8, 16],
        window_size_per_stage=windows,
        global_attention_blocks=global_blocks,
        window_positional_embedding_background_size=[background] * 2,
    )
    vision = hf.Sam2VisionConfig(backbone_config=hiera, backbone_channel_list=widths[::-1])
    return hf.Sam2Model(hf.Sam2Config(vision_config=vision))


def _clip_h() -> Any:
    def tower(width: int, layers: int) -> dict[str, int]:
        sizes = {"hidden_size": width, "intermediate_size": 4 * width}
        return sizes | {"num_hidden_layers": layers, "num_attention_heads": 16}

    # The text tower runs once, before any frame, so it is short here.
    text, vision = tower(1024, 1), tower(1280, 32) | {"patch_size": 14}
    return hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=1024))


PRETRAINED = {
    "swin-b": lambda: _swin(128),
    "swin-l": lambda: _swin(192),
    "resnet-50": lambda: hf.ResNetForImageClassification(hf.ResNetConfig()),
    "sam2-b+": lambda: _sam2(112, [2, 3, 16, 3], [12, 16, 20], [8, 4, 14, 7], 14),
    "sam2-l": lambda: _sam2(144, [2, 6, 36, 4], [23, 33, 43], [8, 4, 16, 8], 7),
    "clip-h": _clip_h,
}


class Built(NamedTuple):
    settings: RunSettings
    recipe: Recipe | None = None
    plan: TrainingPlan | None = None


def build(model: str, folder: Path, is_tiny: bool) -> Built:
    """Saves weights that `model` runs on. Networks share the encoders in `folder`."""
    torch.manual_seed(0)
    network = NETWORKS[model]
    encoder = _saved(network.encoder, folder, is_tiny)
    if network.recipe is None:
        return Built(
            RunSettings(model, encoder, _saved("clip-h", folder, is_tiny), points=2 if is_tiny else None)
        )
    recipe = replace(RECIPES[network.recipe], encoder=encoder)
    if is_tiny:
        init = (
            _saved("mask2former", folder, is_tiny)
            if model not in ("dvis", "cc-sam2", "vip-deeplab")
            else None
        )
        recipe = replace(
            recipe, init=init, batch_size=1, width=recipe.width and 64, crop=None, decoder_layers=1
        )
    plan = plan_for(recipe, ModelContext(Device.named("cpu")))
    (out := folder / model).mkdir()
    card = WeightsConfig(plan.kind, plan.network.architecture, recipe.width, recipe.clip_length, None, "none")
    save(_passing_for_trained(plan.network), card, out)
    return Built(RunSettings(model, str(out)), recipe, plan)


def _saved(name: str, folder: Path, is_tiny: bool) -> str:
    out, partial = folder / f"pretrained-{name}", folder / f"partial-{name}"
    if not out.exists():
        save_tiny(name.partition("-")[0], partial, passes_for_trained=True)  # CLIP keeps its tokenizer.
        if not is_tiny:
            _passing_for_trained(PRETRAINED[name]()).save_pretrained(partial)
        partial.rename(out)
    return str(out)


def _passing_for_trained(network: Any) -> Any:
    for module in network.modules():
        if isinstance(module, nn.LayerNorm):
            nn.init.normal_(module.weight, 1, 0.01)
    return network
