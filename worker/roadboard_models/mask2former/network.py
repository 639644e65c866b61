"""Mask2Former, for images and for clips, on Swin, ResNet or SAM 2's Hiera.

A clip's frames are stacked into one tall image after the pixel decoder. transformers' decoder then attends
over all of them, and its loss, which takes only 2-D masks, matches queries to whole clips.
"""

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import (
    Mask2FormerConfig,
    Mask2FormerForUniversalSegmentation,
    ResNetConfig,
    Sam2HieraDetConfig,
    Sam2HieraDetModel,
)

from roadboard_models.devices import full_precision
from roadboard_models.mask2former.variants import add_background_attention, keep_coarsest_scale
from roadboard_models.pretrained import config_of, load_pretrained
from roadboard_models.weights import Weights

STAGES = ["stage1", "stage2", "stage3", "stage4"]
DROP_PATH = 0.3
"""Of Swin, in every published Mask2Former."""


class Segmentation(NamedTuple):
    classes: Tensor
    """Logits by clip, query and class, with no-object last."""
    masks: Tensor
    """Logits by clip, query, frame, row and column, at a quarter of the input's size."""


class Decoded(NamedTuple):
    queries: list[Tensor]
    """Before the first decoder layer and after each, by clip and query."""
    pixels: Tensor
    """By clip, channel, frame, row and column."""


class _HieraEncoder(nn.Module):
    """transformers has no backbone class for Hiera as SAM 2 builds it."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.hiera = Sam2HieraDetModel(config)

    def forward(self, pixels: Tensor) -> SimpleNamespace:
        stages = self.hiera(pixels).intermediate_hidden_states
        return SimpleNamespace(feature_maps=[stage.permute(0, 3, 1, 2) for stage in stages])


class MaskTransformer(nn.Module):
    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        self.architecture = architecture
        self.is_temporal = bool(architecture["is_temporal"])
        values = architecture["mask2former"]
        if hiera := architecture.get("hiera"):
            # A stand-in Swin of Hiera's widths gives the pixel decoder its shape.
            stand_in = {"depths": [1] * 4, "num_heads": [1] * 4, "out_features": STAGES}
            values = values | {"backbone_config": stand_in | {"embed_dim": hiera["embed_dim_per_stage"][0]}}
        config = config_of(Mask2FormerConfig, values)
        if resnet := architecture.get("resnet"):
            config.backbone_config = config_of(ResNetConfig, resnet)
        if has_one_scale := architecture.get("has_one_scale"):
            config.feature_strides = [32]  # The finer stages then join by convolutions.
        self.core: Any = Mask2FormerForUniversalSegmentation(config)
        if has_one_scale:
            keep_coarsest_scale(self.core)
        if architecture.get("has_background_attention"):
            add_background_attention(self.core)
        if hiera:
            self.core.model.pixel_level_module.encoder = _HieraEncoder(config_of(Sam2HieraDetConfig, hiera))

    @classmethod
    def of(cls, weights: Weights) -> "MaskTransformer":
        """Ours, or a Mask2Former as transformers saves it."""
        if weights.card and weights.card.network in ("mask2former", "m2f-video", "hm2f-video"):
            return weights.load_into(cls(weights.card.architecture))
        # Swin's last norm is unused here, and was not saved before transformers 5.
        core = load_pretrained(Mask2FormerForUniversalSegmentation, weights, may_lack="swin.layernorm")
        network = cls({"mask2former": core.config.to_dict(), "is_temporal": False})
        network.core = core
        return network

    @property
    def in_words(self) -> str:
        config, has = self.core.config, self.architecture.get
        encoder, layers = config.backbone_config, config.decoder_layers - 1
        if has("resnet"):
            name = f"ResNet-{(3 if encoder.layer_type == 'bottleneck' else 2) * sum(encoder.depths) + 2}"
        else:
            name = "Hiera" if has("hiera") else f"Swin of width {encoder.embed_dim}"
        parts = [
            name,
            "one scale" if has("has_one_scale") else "three scales",
            f"{layers} decoder layer{'s' * (layers != 1)}",
            *["background attention"] * bool(has("has_background_attention")),
            f"{config.num_labels} classes",
        ]
        return ", ".join(parts)

    @property
    def encoder(self) -> Any:
        return self.core.model.pixel_level_module.encoder

    @property
    def heads(self) -> tuple[nn.Module, nn.Module]:
        """From a query to its class logits, and to its mask's embedding."""
        return (
            self.core.class_predictor,
            self.core.model.transformer_module.decoder.mask_predictor.mask_embedder,
        )

    def forward(self, clips: Tensor) -> Decoded:
        """`clips` is by clip, frame, colour, row and column."""
        count, length = clips.shape[:2]
        features = self.encoder(clips.flatten(0, 1)).feature_maps
        with full_precision(clips):  # As the original, whose deformable attention is unstable otherwise.
            decoded = self.core.model.pixel_level_module.decoder([level.float() for level in features])
        module, levels, positions, sizes = self.core.model.transformer_module, [], [], []
        for number, level in enumerate(decoded.multi_scale_features):
            position = module.position_embedder(level.shape, level.device, level.dtype, None)
            if self.is_temporal:
                position = position + _time_positions(length, position).repeat(count, 1)[..., None, None]
            level = module.input_projections[number](level) + module.level_embed.weight[number, :, None, None]
            levels.append(_by_clip(level, length).flatten(2).permute(2, 0, 1))
            positions.append(_by_clip(position, length).flatten(2).permute(2, 0, 1))
            sizes.append((length * level.shape[2], level.shape[3]))
        pixels = _by_clip(decoded.mask_features, length)
        output = module.decoder(
            inputs_embeds=module.queries_features.weight[:, None].repeat(1, count, 1),
            query_position_embeddings=module.queries_embedder.weight[:, None].repeat(1, count, 1),
            encoder_hidden_states=levels,
            multi_stage_positional_embeddings=positions,
            pixel_embeddings=pixels.flatten(2, 3),
            feature_size_list=sizes,
            return_dict=True,
        )
        return Decoded([queries.transpose(0, 1) for queries in output.intermediate_hidden_states], pixels)

    def segment(self, queries: Tensor, pixels: Tensor) -> Segmentation:
        classify, embed = self.heads
        with full_precision(queries):
            masks = torch.einsum("bqc,bcthw->bqthw", embed(queries.float()), pixels)
            return Segmentation(classify(queries.float()), masks)


def _by_clip(frames: Tensor, length: int) -> Tensor:
    return frames.unflatten(0, (-1, length)).transpose(1, 2)


def _time_positions(length: int, like: Tensor) -> Tensor:
    """Sines and cosines over all channels, of a time that runs to 2π in every clip."""
    channels = like.shape[1]
    times = torch.arange(1, length + 1, device=like.device) * (2 * math.pi / length)
    angles = times[:, None] / 10_000 ** (torch.arange(0, channels, 2, device=like.device) / channels)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
