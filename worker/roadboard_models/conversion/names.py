"""What detectron2's Mask2Former calls each of our tensors."""

import re
from collections.abc import Callable
from typing import NamedTuple

PIXELS, QUERIES = "sem_seg_head.pixel_decoder.", "sem_seg_head.predictor."
UNUSED = re.compile(r"^criterion\.|\.relative_position_index$|\.num_batches_tracked$|\.fusion_layer\.")
"""The loss's weights, an index, a counter, and a layer that Mask2Anomaly builds and never calls."""

_Rules = list[tuple[str, str | Callable[[re.Match[str]], str]]]

_SWIN: _Rules = [
    (r"^swin\.embeddings\.patch_embeddings\.projection", "patch_embed.proj"),
    (r"^swin\.embeddings\.norm", "patch_embed.norm"),
    (r"^swin\.encoder\.", ""),
    (r"^hidden_states_norms\.stage(\d)", lambda found: f"norm{int(found[1]) - 1}"),
    (r"attention\.[qkv]_proj", "attn.qkv"),
    (r"attention\.o_proj", "attn.proj"),
    (r"attention\.relative_position_bias\.", "attn."),
    (r"layernorm_before", "norm1"),
    (r"layernorm_after", "norm2"),
]
_RESNET: _Rules = [
    (r"^embedder\.embedder", "stem.conv1"),
    (r"^encoder\.stages\.(\d)\.layers", lambda found: f"res{int(found[1]) + 2}"),
    (r"\.layer\.(\d)", lambda found: f".conv{int(found[1]) + 1}"),
    (r"\.convolution", ""),
    (r"\.normalization", ".norm"),
]
_PIXEL_DECODER: _Rules = [
    (r"^level_embed", "transformer.level_embed"),
    (r"^encoder", "transformer.encoder"),
    (r"^input_projections", "input_proj"),
    (r"^mask_projection", "mask_features"),
    (r"^((adapter|layer)_\d)\.0", r"\1"),
    (r"^((adapter|layer)_\d)\.1", r"\1.norm"),
    (r"self_attn_layer_norm", "norm1"),
    (r"final_layer_norm", "norm2"),
    (r"\.fc(\d)", r".linear\1"),
]
_LAYER = r"^decoder\.layers\.(\d+)\."
_DECODER: _Rules = [
    (r"^queries_embedder", "query_embed"),
    (r"^queries_features", "query_feat"),
    (r"^input_projections", "input_proj"),
    (r"^decoder\.layernorm", "decoder_norm"),
    (r"^decoder\.mask_predictor\.mask_embedder\.(\d)\.0", r"mask_embed.layers.\1"),
    (_LAYER + r"self_attn\.[qkv]_proj\.", r"transformer_self_attention_layers.\1.self_attn.in_proj_"),
    (_LAYER + r"self_attn\.", r"transformer_self_attention_layers.\1.self_attn."),
    (_LAYER + "self_attn_layer_norm", r"transformer_self_attention_layers.\1.norm"),
    (_LAYER + r"cross_attn\.background", r"transformer_cross_attention_layers.\1.multihead_attn_background"),
    (_LAYER + r"cross_attn\.", r"transformer_cross_attention_layers.\1.multihead_attn."),
    (_LAYER + "cross_attn_layer_norm", r"transformer_cross_attention_layers.\1.norm"),
    (_LAYER + r"fc(\d)", r"transformer_ffn_layers.\1.linear\2"),
    (_LAYER + "final_layer_norm", r"transformer_ffn_layers.\1.norm"),
]
_PARTS: dict[str, tuple[str, _Rules]] = {
    "core.model.pixel_level_module.encoder.": ("backbone.", _SWIN + _RESNET),
    "core.model.pixel_level_module.decoder.": (PIXELS, _PIXEL_DECODER),
    "core.model.transformer_module.": (QUERIES, _DECODER),
    "core.class_predictor.": (f"{QUERIES}class_embed.", []),
}


class Origin(NamedTuple):
    name: str
    third: int | None
    """Attention's queries, keys and values are one tensor there."""


def origin_of(ours: str) -> Origin | None:
    """None for what has no effect on the network's output."""
    part = next((part for part in _PARTS if ours.startswith(part)), None)
    if part is None or ".swin.layernorm." in ours or UNUSED.search(ours):
        return None
    (prefix, rules), name = _PARTS[part], ours.removeprefix(part)
    for pattern, replacement in rules:
        name = re.sub(pattern, replacement, name)
    split = re.search(r"\.([qkv])_proj\.", ours)
    return Origin(prefix + name, "qkv".index(split[1]) if split else None)


def usual_name(theirs: str) -> str:
    """Early checkpoints, which the authors' code renames as it loads them, and Mask2Anomaly have others."""
    theirs = re.sub(r"^sem_seg_head\.(?!predictor\.|pixel_decoder\.)", PIXELS, theirs)
    return theirs.replace(".static_query.", ".query_feat.").replace("attn_foreground.", "attn.")
