"""A tiny Mask2Former's tensors, named and saved as detectron2 does."""

import pickle
from collections import OrderedDict

import numpy as np
import torch

PIXELS, QUERIES = "sem_seg_head.pixel_decoder", "sem_seg_head.predictor"
_WIDTHS, _WIDTH = (8, 16, 32, 64), 32


class _Tensors(OrderedDict):
    def add(self, name, *shape):
        self[name] = torch.randn(shape) / np.prod(shape[1:]) ** 0.5

    def layer(self, name, *shape, bias=True):
        self.add(f"{name}.weight", *shape)
        if bias:
            self.add(f"{name}.bias", shape[0])

    def attention(self, name):
        self.add(f"{name}.in_proj_weight", 3 * _WIDTH, _WIDTH)
        self.add(f"{name}.in_proj_bias", 3 * _WIDTH)
        self.layer(f"{name}.out_proj", _WIDTH, _WIDTH)

    def feed_forward(self, name):
        self.layer(f"{name}.linear1", 24, _WIDTH)
        self.layer(f"{name}.linear2", _WIDTH, 24)

    def convolution(self, name, *shape):
        self.layer(name, *shape, bias=False)
        self.layer(f"{name}.norm", shape[0])
        if name.startswith("backbone"):
            self.add(f"{name}.norm.running_mean", shape[0])
            self[f"{name}.norm.running_var"] = 1 + torch.rand(shape[0])
            self[f"{name}.norm.num_batches_tracked"] = torch.tensor(7)


def _swin(tensors):
    tensors.layer("backbone.patch_embed.proj", 8, 3, 4, 4)
    tensors.layer("backbone.patch_embed.norm", 8)
    for stage, width in enumerate(_WIDTHS):
        block = f"backbone.layers.{stage}.blocks.0"
        for name, rows, columns in [
            ("attn.qkv", 3, 1),
            ("attn.proj", 1, 1),
            ("mlp.fc1", 4, 1),
            ("mlp.fc2", 1, 4),
        ]:
            tensors.layer(f"{block}.{name}", rows * width, columns * width)
        for name in (f"{block}.norm1", f"{block}.norm2", f"backbone.norm{stage}"):
            tensors.layer(name, width)
        tensors.add(f"{block}.attn.relative_position_bias_table", 25, 2)
        tensors[f"{block}.attn.relative_position_index"] = torch.zeros(9, 9, dtype=torch.int64)
        if stage < 3:
            tensors.layer(f"backbone.layers.{stage}.downsample.reduction", 2 * width, 4 * width, bias=False)
            tensors.layer(f"backbone.layers.{stage}.downsample.norm", 4 * width)


def _resnet(tensors):
    tensors.convolution("backbone.stem.conv1", 4, 3, 7, 7)
    for stage, width in enumerate(_WIDTHS, start=2):
        block, inner = f"backbone.res{stage}.0", width // 4
        tensors.convolution(f"{block}.shortcut", width, width // 2, 1, 1)
        tensors.convolution(f"{block}.conv1", inner, width // 2, 1, 1)
        tensors.convolution(f"{block}.conv2", inner, inner, 3, 3)
        tensors.convolution(f"{block}.conv3", width, inner, 1, 1)


def _pixel_decoder(tensors, scales):
    tensors.add(f"{PIXELS}.transformer.level_embed", scales, _WIDTH)
    for number in range(scales):
        tensors.layer(f"{PIXELS}.input_proj.{number}.0", _WIDTH, _WIDTHS[3 - number], 1, 1)
        tensors.layer(f"{PIXELS}.input_proj.{number}.1", _WIDTH)
    for number, width in enumerate(_WIDTHS[:-scales], start=1):
        tensors.convolution(f"{PIXELS}.adapter_{number}", _WIDTH, width, 1, 1)
        tensors.convolution(f"{PIXELS}.layer_{number}", _WIDTH, _WIDTH, 3, 3)
    layer = f"{PIXELS}.transformer.encoder.layers.0"
    rows = {"sampling_offsets": 16 * scales, "attention_weights": 8 * scales}
    for name in (*rows, "value_proj", "output_proj"):
        tensors.layer(f"{layer}.self_attn.{name}", rows.get(name, _WIDTH), _WIDTH)
    tensors.layer(f"{layer}.norm1", _WIDTH)
    tensors.layer(f"{layer}.norm2", _WIDTH)
    tensors.feed_forward(layer)
    tensors.layer(f"{PIXELS}.mask_features", _WIDTH, _WIDTH, 1, 1)


def tensors_of(model, classes=19):
    torch.manual_seed(0)
    tensors, scales = _Tensors(), 1 if model == "rba" else 3
    (_resnet if model == "mask2anomaly" else _swin)(tensors)
    _pixel_decoder(tensors, scales)
    cross, own, last = (
        f"{QUERIES}.transformer_{kind}_layers.0" for kind in ("cross_attention", "self_attention", "ffn")
    )
    for side in ("_foreground", "_background") if model == "mask2anomaly" else ("",):
        tensors.attention(f"{cross}.multihead_attn{side}")
    if model == "mask2anomaly":
        tensors.layer(f"{cross}.fusion_layer", 6, 12, 1, 1)
    tensors.attention(f"{own}.self_attn")
    tensors.feed_forward(last)
    for name in (f"{cross}.norm", f"{own}.norm", f"{last}.norm", f"{QUERIES}.decoder_norm"):
        tensors.layer(name, _WIDTH)
    for name, rows in {"query_feat": 6, "query_embed": 6, "level_embed": scales}.items():
        tensors.add(f"{QUERIES}.{name}.weight", rows, _WIDTH)
    for number in range(3):
        tensors.layer(f"{QUERIES}.mask_embed.layers.{number}", _WIDTH, _WIDTH)
    tensors.layer(f"{QUERIES}.class_embed", classes + 1, _WIDTH)
    tensors.add("criterion.empty_weight", classes + 1)
    return OrderedDict(tensors)


def save_pth(tensors, path, steps=2000, trained=None, **options):
    groups = [{"lr": np.float64(1e-4), "params": [number]} for number in range(trained or len(tensors))]
    optimizer = {"state": {0: {"exp_avg": torch.zeros(3)}}, "param_groups": groups}
    trainer = {"iteration": steps - 1, "_trainer": {"optimizer": optimizer}}
    torch.save({"model": tensors, "trainer": trainer, "iteration": steps - 1}, path, **options)
    return path


def save_pkl(tensors, path, protocol=4):
    model = OrderedDict((name, tensor.numpy()) for name, tensor in tensors.items())
    model._metadata = {"": {"version": 1}}
    path.write_bytes(pickle.dumps({"model": model, "__author__": "a model zoo"}, protocol))
    return path
