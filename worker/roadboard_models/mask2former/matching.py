"""Hungarian matching of queries to masks, for all layers and clips with one wait for the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import softplus
from transformers.models.mask2former.modeling_mask2former import sample_point

from roadboard_models.mask2former.network import Segmentation
from roadboard_models.transfers import to_device


@torch.no_grad()
def match(
    config: Any,
    layers: Sequence[Segmentation],
    masks: Tensor,
    classes: Tensor,
    counts: Sequence[int],
    generators: Sequence[torch.Generator],
) -> Tensor:
    """By layer, the clips, queries and targets of its pairs, in the order of the clips.

    `masks` and `classes` are by clip and target, and each clip's first `counts` targets are real.
    """
    costs = torch.stack([_costs(config, layer, masks, classes, generators) for layer in layers])
    worst = torch.finfo(costs.dtype).max
    pairs = []
    for by_clip in costs.nan_to_num(worst, worst, worst).cpu().numpy():
        found = [linear_sum_assignment(own[:, :count]) for own, count in zip(by_clip, counts, strict=True)]
        pairs.append(np.hstack([[np.full_like(own[0], clip), *own] for clip, own in enumerate(found)]))
    return to_device(torch.from_numpy(np.stack(pairs)), masks.device)


def _costs(
    config: Any, layer: Segmentation, masks: Tensor, classes: Tensor, generators: Sequence[torch.Generator]
) -> Tensor:
    """By clip, query and target. All masks of a clip are compared at the same random points."""
    count = config.train_num_points
    points = torch.stack([torch.rand(count, 2, generator=own, device=masks.device) for own in generators])
    logits = sample_point(layer.masks.flatten(2, 3), points, align_corners=False)
    wanted = sample_point(masks, points, align_corners=False).mT
    cross_entropy = (softplus(-logits) @ wanted + softplus(logits) @ (1 - wanted)) / count
    shares = logits.sigmoid()
    dice = 1 - (2 * shares @ wanted + 1) / (shares.sum(2, keepdim=True) + wanted.sum(1, keepdim=True) + 1)
    right = layer.classes.softmax(-1).gather(2, classes[:, None].expand_as(dice))
    return config.mask_weight * cross_entropy + config.dice_weight * dice - config.class_weight * right
