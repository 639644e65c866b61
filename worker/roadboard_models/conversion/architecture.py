"""Tells a detectron2 Mask2Former's architecture from its tensors."""

import math
import re
from collections.abc import Mapping
from typing import Any

from torch import Tensor
from transformers import Mask2FormerConfig, ResNetConfig, SwinConfig

from roadboard_models.conversion.names import PIXELS, QUERIES
from roadboard_models.mask2former.network import DROP_PATH, STAGES

_POINTS = 4
"""That deformable attention samples, for each head and scale."""


def architecture_of(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """Raises KeyError for a tensor that it needs."""
    attention = f"{PIXELS}transformer.encoder.layers"
    scales, width = tensors[f"{PIXELS}transformer.level_embed"].shape
    queries, query_width = tensors[f"{QUERIES}query_embed.weight"].shape
    values = {
        "num_labels": len(tensors[f"{QUERIES}class_embed.weight"]) - 1,
        "num_queries": queries,
        "feature_size": width,
        "hidden_dim": query_width,
        "mask_feature_size": len(tensors[f"{PIXELS}mask_features.weight"]),
        "encoder_layers": _count(tensors, attention),
        "encoder_feedforward_dim": len(tensors[f"{attention}.0.linear1.weight"]),
        "decoder_layers": _count(tensors, f"{QUERIES}transformer_ffn_layers") + 1,
        "dim_feedforward": len(tensors[f"{QUERIES}transformer_ffn_layers.0.linear1.weight"]),
        "num_attention_heads": len(tensors[f"{attention}.0.self_attn.attention_weights.weight"])
        // (scales * _POINTS),
        "enforce_input_projection": f"{QUERIES}input_proj.0.weight" in tensors,
    }
    is_resnet = any(name.startswith("backbone.res2.") for name in tensors)
    return {
        "mask2former": Mask2FormerConfig(
            backbone_config=None if is_resnet else _swin(tensors), **values
        ).to_dict(),
        "resnet": _resnet(tensors).to_dict() if is_resnet else None,
        "is_temporal": False,
        "has_one_scale": scales == 1,
        "has_background_attention": any(".multihead_attn_background." in name for name in tensors),
    }


def _swin(tensors: Mapping[str, Tensor]) -> Any:
    width = len(tensors["backbone.patch_embed.proj.weight"])
    stages = [f"backbone.layers.{number}.blocks" for number in range(len(STAGES))]
    tables = [tensors[f"{stage}.0.attn.relative_position_bias_table"] for stage in stages]
    return SwinConfig(
        embed_dim=width,
        depths=[_count(tensors, stage) for stage in stages],
        num_heads=[table.shape[1] for table in tables],
        window_size=(math.isqrt(len(tables[0])) + 1) // 2,
        drop_path_rate=DROP_PATH,
        out_features=STAGES,
    )


def _resnet(tensors: Mapping[str, Tensor]) -> Any:
    stages = [f"backbone.res{number + 2}" for number in range(len(STAGES))]
    return ResNetConfig(
        embedding_size=len(tensors["backbone.stem.conv1.weight"]),
        hidden_sizes=[len(tensors[f"{stage}.0.conv3.weight"]) for stage in stages],
        depths=[_count(tensors, stage) for stage in stages],
        out_features=STAGES,
    )


def _count(tensors: Mapping[str, Tensor], layers: str) -> int:
    numbered = re.compile(rf"{re.escape(layers)}\.(\d+)\.")
    return len({found[1] for name in tensors if (found := numbered.match(name))})
