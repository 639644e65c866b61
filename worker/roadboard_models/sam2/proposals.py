"""SAM 2's masks for a grid of points. transformers' own pipeline for this needs torchvision."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from roadboard_models.sam2.cc_sam2 import input_size

LEAST_PREDICTED_IOU = 0.7
LEAST_STABILITY = 0.92
MOST_BOX_IOU = 0.7
_STABILITY_OFFSET = 0.7


def propose_masks(sam: Any, pixels: Tensor, points_per_side: int, points_at_once: int) -> Tensor:
    """Logits by mask, row and column, for one image."""
    embeddings = sam.get_image_embeddings(pixels)
    steps = (torch.arange(points_per_side, device=pixels.device) + 0.5) / points_per_side * input_size(sam)[0]
    masks, qualities = [], []
    for points in torch.cartesian_prod(steps, steps).split(points_at_once):
        output = sam(image_embeddings=embeddings, input_points=points[None, :, None], multimask_output=True)
        logits, quality = output.pred_masks[0].flatten(0, 1).float(), output.iou_scores.flatten().float()
        is_good = (quality >= LEAST_PREDICTED_IOU) & (stability(logits) >= LEAST_STABILITY)
        masks.append(logits[is_good])
        qualities.append(quality[is_good])
    found = torch.cat(masks)
    return found[distinct(boxes_of(found > 0), torch.cat(qualities))]


def stability(logits: Tensor) -> Tensor:
    """The IoU of a mask cut a little above its threshold and a little below."""
    tight, loose = ((logits > level).sum((1, 2)) for level in (_STABILITY_OFFSET, -_STABILITY_OFFSET))
    return tight / loose.clamp(min=1)


def boxes_of(masks: Tensor) -> Tensor:
    """Top, left, and one past the bottom and the right, of masks that are not empty."""
    rows, columns = masks.any(2).byte(), masks.any(1).byte()
    starts = [line.argmax(1) for line in (rows, columns)]
    ends = [line.shape[1] - line.flip(1).argmax(1) for line in (rows, columns)]
    return torch.stack([*starts, *ends], dim=1)


def distinct(boxes: Tensor, qualities: Tensor) -> list[int]:
    """Non-maximum suppression. The device waits for it, so only a box that is kept is compared."""
    places, kept = boxes.cpu().numpy(), []
    areas = (places[:, 2:] - places[:, :2]).prod(1)
    left = qualities.argsort(descending=True, stable=True).cpu().numpy()
    while len(left):
        best, left = left[0], left[1:]
        sides = np.minimum(places[best, 2:], places[left, 2:]) - np.maximum(
            places[best, :2], places[left, :2]
        )
        shared = sides.clip(min=0).prod(1)
        left = left[shared <= MOST_BOX_IOU * (areas[best] + areas[left] - shared)]
        kept.append(int(best))
    return kept
