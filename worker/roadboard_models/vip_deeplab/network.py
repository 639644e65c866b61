"""ViP-DeepLab's network: Panoptic-DeepLab, and a branch that points the next frame at this one's centres."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from transformers import ResNetBackbone, ResNetConfig

from roadboard.tracks.panoptic.classes import CLASS_COUNT
from roadboard_models.devices import full_precision
from roadboard_models.preprocessing import enlarged
from roadboard_models.pretrained import config_of

RESNET_STAGES = ["stage1", "stage2", "stage3", "stage4"]
_ATROUS_RATES = (3, 6, 9)
_CASCADE = 4
_OFFSET_UNIT = 16
"""Pixels. Offsets run to hundreds, which a new layer would take long to reach."""

Features = Sequence[Tensor]


class Heads(NamedTuple):
    """Each is by image, channel, row and column, at the input's size unless coarse offsets are asked for."""

    classes: Tensor
    """Logits of the classes from 1 on, since `undefined` is never predicted."""
    centres: Tensor
    offsets: Tensor
    """Rows and columns from a pixel to its object's centre."""


def _plain(inputs: int, outputs: int) -> nn.Sequential:
    # Not batch norm, which needs far larger batches than one device holds.
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.GroupNorm(4, outputs), nn.ReLU())


def _separable(inputs: int, outputs: int, size: int, rate: int = 1) -> nn.Sequential:
    spread = nn.Conv2d(inputs, inputs, size, padding="same", dilation=rate, groups=inputs, bias=False)
    return nn.Sequential(spread, *_plain(inputs, outputs))


class _Aspp(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        atrous = [_separable(inputs, width, 3, rate) for rate in _ATROUS_RATES]
        self.branches = nn.ModuleList([_plain(inputs, width), *atrous])
        self.whole_image = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.join = _plain(5 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        parts = [branch(features) for branch in self.branches]
        return self.join(torch.cat([*parts, self.whole_image(features).expand_as(parts[0])], dim=1))


class _Decoder(nn.Module):
    """A cascade of ASPPs at stride 32, then up to stride 4 with the encoder's finer features."""

    def __init__(self, top: int, channels: Sequence[int], width: int, outputs: int, cascade: int = 1) -> None:
        super().__init__()
        self.aspps = nn.ModuleList(_Aspp(top + number * width, width) for number in range(cascade))
        skips = [max(4, outputs // 4), max(4, outputs // 8)]
        self.skips = nn.ModuleList([_plain(channels[1], skips[0]), _plain(channels[0], skips[1])])
        self.joins = nn.ModuleList(
            [_separable(width + skips[0], outputs, 5), _separable(outputs + skips[1], outputs, 5)]
        )

    def forward(self, top: Tensor, features: Features) -> Tensor:
        seen = [top]
        for aspp in self.aspps:
            seen.append(aspp(torch.cat(seen, dim=1)))
        decoded = seen[-1]
        for skip, join, level in zip(self.skips, self.joins, features[1::-1], strict=True):
            decoded = join(
                torch.cat([interpolate(decoded, level.shape[2:], mode="bilinear"), skip(level)], dim=1)
            )
        return decoded


class _Head(nn.Module):
    def __init__(
        self, inputs: int, width: int, outputs: int, unit: float = 1, deviation: float = 0.01
    ) -> None:
        super().__init__()
        self.hidden, self.last = _separable(inputs, width, 5), nn.Conv2d(width, outputs, 1)
        nn.init.normal_(self.last.weight, std=deviation)
        nn.init.zeros_(self.last.get_parameter("bias"))
        self._unit = unit

    def forward(self, decoded: Tensor, coarse: bool = False) -> Tensor:
        hidden = self.hidden(decoded)
        with full_precision(hidden):
            maps = self.last(hidden.float()) * self._unit
            return maps if coarse else enlarged(maps, [4 * side for side in maps.shape[2:]])


class VipDeepLab(nn.Module):
    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        self.architecture = architecture
        self.encoder: Any = ResNetBackbone(config_of(ResNetConfig, architecture["resnet"]))
        channels = self.encoder.channels
        top, width = channels[-1], max(32, channels[-1] // 8)
        self.semantic = _Decoder(top, channels, width, width)
        self.instance = _Decoder(top, channels, width, width // 2)
        self.next_frame = _Decoder(2 * top, channels, width, width // 2, _CASCADE)
        # He's deviation. Adam's steps are small, so from a start near 0 the logits take long to part.
        self.classes = _Head(width, width, CLASS_COUNT - 1, deviation=(2 / width) ** 0.5)
        self.centres = _Head(width // 2, 32, 1)
        self.offsets, self.next_offsets = (_Head(width // 2, 32, 2, _OFFSET_UNIT) for _ in range(2))

    def features(self, pixels: Tensor) -> list[Tensor]:
        return list(self.encoder(pixels).feature_maps)

    def forward(self, features: Features, coarse: bool = False) -> Heads:
        """`coarse` leaves the offsets at the decoder's stride of 4, which is a 16th of the bytes."""
        instance = self.instance(features[-1], features)
        return Heads(
            self.classes(self.semantic(features[-1], features)),
            self.centres(instance),
            self.offsets(instance, coarse),
        )

    def offsets_back(self, earlier_top: Tensor, features: Features, coarse: bool = False) -> Tensor:
        """From each pixel to where its object's centre was in the earlier frame."""
        decoded = self.next_frame(torch.cat([earlier_top, features[-1]], dim=1), features)
        return self.next_offsets(decoded, coarse)
