"""From pixels to a network's input, and from its output back to a frame's size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import interpolate, pad

from roadboard.dataset.images import Pixels
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, Pending
from roadboard_models.transfers import to_device, to_host

Size = tuple[int, int]
"""Height and width."""

STRIDE = 32
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def at_width(shape: Sequence[int], width: float) -> Size:
    """Keeps the proportions, as nearly as sides that are multiples of the encoders' stride can."""
    height = shape[0] * width / shape[1]
    return max(1, round(height / STRIDE)) * STRIDE, max(1, round(width / STRIDE)) * STRIDE


def resized(pixels: Pixels, size: Size) -> Tensor:
    """Colour by height by width, still in bytes."""
    return interpolate(
        torch.from_numpy(pixels).permute(2, 0, 1)[None], size, mode="bilinear", antialias=True
    )[0]


def resized_labels(labels: NDArray[Any], size: Size) -> NDArray[Any]:
    for axis, (old, new) in enumerate(zip(labels.shape, size, strict=True)):
        if old != new:
            labels = labels.take(((np.arange(new) + 0.5) * old / new).astype(np.intp), axis)
    return labels


def normalised(pixels: Tensor, device: Device) -> Tensor:
    """Swin, ResNet and SAM 2 all take ImageNet's statistics."""
    statistics = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
    mean, deviation = to_device(statistics, device.place)
    return ((pixels.to(device.place) - mean) / deviation).contiguous()


def as_input(input_frames: Sequence[InputFrame], size: Size, device: Device) -> Tensor:
    def scaled(input_frame: InputFrame) -> Tensor:
        ready = input_frame.scaled
        return ready if ready is not None and ready.shape[1:] == size else resized(input_frame.pixels, size)

    return normalised(torch.stack([to_device(scaled(each), device.place) for each in input_frames]), device)


def padded(pixels: Tensor) -> Tensor:
    """To the encoders' stride. As in detectron2, the mean colour fills it up below and on the right."""
    height, width = pixels.shape[-2:]
    return pad(pixels, (0, -width % STRIDE, 0, -height % STRIDE))


def enlarged(maps: Tensor, size: Sequence[int]) -> Tensor:
    """Any leading axes, then height and width."""
    flat = maps.float().reshape(1, -1, *maps.shape[-2:])
    return interpolate(flat, tuple(size), mode="bilinear").reshape(*maps.shape[:-2], *size)


def frame_scores(scores: Tensor, input_frame: InputFrame) -> Pending:
    """Enlarging is left to the scorer, which does it in the same way. Shrinking here saves space."""
    height, width = input_frame.pixels.shape[:2]
    kept = scores.float() if scores.numel() < height * width else enlarged(scores, (height, width))
    return to_host(kept)
