"""How ViP-DeepLab is trained, on pairs of one camera's frames."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import ResNetBackbone

from roadboard.tracks.panoptic.classes import THINGS
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.training.labels import CLASS_BITS, CLASS_MASK, IGNORED
from roadboard_models.training.plans import Batch, Stage, TrainingPlan
from roadboard_models.training.recipes import Recipe
from roadboard_models.vip_deeplab.network import RESNET_STAGES, Heads, VipDeepLab
from roadboard_models.vip_deeplab.targets import targets_of

_HARDEST_SHARE = 0.2
_CENTRE_WEIGHT, _OFFSET_WEIGHT = 200, 0.01


def plan(recipe: Recipe, model_context: ModelContext) -> TrainingPlan:
    weights = model_context.weights(recipe.encoder)
    encoder = load_pretrained(ResNetBackbone, weights, out_features=RESNET_STAGES, out_indices=None)
    network = VipDeepLab({"resnet": encoder.config.to_dict()})
    network.encoder = encoder

    def loss(batch: Batch) -> Tensor:
        now, later = map(network.features, batch.pixels.unbind(1))
        return vip_loss(network(now), network.offsets_back(now[-1], later), batch.labels)

    rates = {network: 1, network.encoder: 0 if recipe.freeze_encoder else 1}
    return TrainingPlan("vip-deeplab", network, [Stage("network", rates, loss, clip_length=2)])


def vip_loss(heads: Heads, offsets_back: Tensor, labels: Tensor) -> Tensor:
    """`labels` is by pair, frame, row and column. Crowds and unlabelled pixels have no centre to learn."""
    pairs = labels.cpu().numpy()
    now = [targets_of(pair[0]) for pair in pairs]
    later = [targets_of(pair[1], own.centres) for pair, own in zip(pairs, now, strict=True)]
    heatmaps, offsets, back = (
        torch.from_numpy(np.stack(arrays)).to(labels.device)
        for arrays in ([t.heatmap for t in now], [t.offsets for t in now], [t.offsets for t in later])
    )
    classes, is_object = (labels[:, 0] & CLASS_MASK).long(), labels >> CLASS_BITS > 0
    is_crowd = torch.isin(classes, classes.new_tensor(THINGS)) & ~is_object[:, 0]
    errors = cross_entropy(heads.classes, classes - 1, ignore_index=IGNORED - 1, reduction="none").flatten(1)
    hardest = errors.topk(int(_HARDEST_SHARE * errors.shape[1]), sorted=False).values
    centre_loss = _mean((heads.centres[:, 0] - heatmaps).square(), (classes != IGNORED) & ~is_crowd)
    offset_loss = _mean((heads.offsets - offsets).abs().mean(1), is_object[:, 0])
    back_loss = _mean((offsets_back - back).abs().mean(1), is_object[:, 1])
    return hardest.mean() + _CENTRE_WEIGHT * centre_loss + _OFFSET_WEIGHT * (offset_loss + back_loss)


def _mean(errors: Tensor, counts: Tensor) -> Tensor:
    return (errors * counts).sum() / counts.sum().clamp(min=1)
