"""How ViP-DeepLab is trained, on pairs of one camera's frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import ResNetBackbone

from roadboard.tracks.panoptic.classes import THINGS
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.training.labels import CLASS_BITS, CLASS_MASK, IGNORED
from roadboard_models.training.plans import Batch, Stage, Targets, TrainingPlan
from roadboard_models.training.recipes import Recipe
from roadboard_models.vip_deeplab.network import RESNET_STAGES, Heads, VipDeepLab
from roadboard_models.vip_deeplab.targets import centre_spread, targets_of

_HARDEST_SHARE = 0.2
_SMALL_WEIGHT = 3
_CENTRE_WEIGHT, _OFFSET_WEIGHT = 200, 0.01


def plan(recipe: Recipe, model_context: ModelContext) -> TrainingPlan:
    weights = model_context.weights(recipe.encoder)
    encoder = load_pretrained(ResNetBackbone, weights, out_features=RESNET_STAGES, out_indices=None)
    network = VipDeepLab({"resnet": encoder.config.to_dict()})
    network.encoder = encoder

    def loss(batch: Batch) -> Tensor:
        now, later = map(network.features, batch.pixels.unbind(1))
        return vip_loss(network(now), network.offsets_back(now[-1], later), batch.labels, batch.maps)

    rates = {network: 1, network.encoder: 0 if recipe.freeze_encoder else 1}
    assert recipe.width is not None
    targets = partial(pair_targets, spread=centre_spread(recipe.width))
    return TrainingPlan("vip-deeplab", network, [Stage("network", rates, loss, 2, targets)])


def pair_targets(labels: NDArray[Any], spread: float) -> Targets:
    now = targets_of(labels[0], spread)
    later = targets_of(labels[1], spread, now.centres)
    classes = labels[0] & CLASS_MASK
    is_crowd = np.isin(classes, THINGS) & (labels[0] >> CLASS_BITS == 0)
    knows_centres = (classes != IGNORED) & ~is_crowd
    return Targets(maps=[now.is_small, knows_centres, now.heatmap, now.offsets, later.offsets])


def vip_loss(heads: Heads, offsets_back: Tensor, labels: Tensor, maps: Sequence[Tensor]) -> Tensor:
    """`labels` is by pair, frame, row and column. As in the original, every image weighs the same."""
    is_small, knows_centres, heatmaps, offsets, back = maps
    classes, is_object = (labels[:, 0] & CLASS_MASK).long(), labels >> CLASS_BITS > 0
    errors = cross_entropy(heads.classes, classes - 1, ignore_index=IGNORED - 1, reduction="none")
    errors = torch.where(is_small, _SMALL_WEIGHT * errors, errors).flatten(1)
    hardest = errors.topk(round(_HARDEST_SHARE * errors.shape[1]), sorted=False).values
    class_loss = _mean(hardest, hardest > 0)
    centre_loss = _mean((heads.centres[:, 0] - heatmaps).square(), knows_centres)
    offset_loss = _mean((heads.offsets - offsets).abs().mean(1), is_object[:, 0])
    back_loss = _mean((offsets_back - back).abs().mean(1), is_object[:, 1])
    return class_loss + _CENTRE_WEIGHT * centre_loss + _OFFSET_WEIGHT * (offset_loss + back_loss)


def _mean(errors: Tensor, counts: Tensor) -> Tensor:
    """Over each image's pixels that count, and then over the images."""
    return ((errors * counts).flatten(1).sum(1) / counts.flatten(1).sum(1).clamp(min=1)).mean()
