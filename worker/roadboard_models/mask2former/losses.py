"""Mask2Former's loss on clips, and what outlier exposure adds to it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers.models.mask2former.modeling_mask2former import (
    dice_loss,
    sample_point,
    sigmoid_cross_entropy_loss,
)

from roadboard_models.anomaly_scores import Score, max_logit, rba
from roadboard_models.devices import full_precision
from roadboard_models.mask2former.matching import match
from roadboard_models.mask2former.network import MaskTransformer, Segmentation
from roadboard_models.preprocessing import enlarged
from roadboard_models.training.labels import IGNORED, OUTLIER
from roadboard_models.training.plans import Batch, Targets
from roadboard_models.transfers import to_device

OutlierLoss = Callable[[Segmentation, Batch], Tensor]

_MASK2ANOMALY_MARGIN = 1.0
_RBA_THRESHOLD = 5.0
_NO_LABEL = -1


class _Counts(NamedTuple):
    masks: float
    query_weights: float
    inliers: float
    outliers: float


def mask_targets(network: MaskTransformer, labels: NDArray[Any]) -> Targets:
    config, areas = network.core.config, np.bincount(labels.ravel(), minlength=IGNORED + 1)
    classes = np.flatnonzero(areas[:OUTLIER]).tolist()
    matched = min(len(classes), config.num_queries)
    weights = matched + config.no_object_weight * (config.num_queries - matched)
    return Targets(_Counts(len(classes), weights, areas[:OUTLIER].sum(), areas[OUTLIER]), classes=classes)


def mask_loss(network: MaskTransformer, layers: Sequence[Segmentation], batch: Batch) -> Tensor:
    """As in the original, unlabelled pixels are in no mask. The batch must have `mask_targets`."""
    config, place, counts = network.core.config, batch.labels.device, _Counts(*batch.counts)
    lengths = [len(own) for own in batch.classes]
    padded = [[*own, *[_NO_LABEL] * (max(1, *lengths) - len(own))] for own in batch.classes]
    classes = to_device(torch.tensor(padded), place)
    masks = (batch.labels.flatten(1, 2)[:, None] == classes[..., None, None]).float()
    generators = [torch.Generator(place).manual_seed(seed) for seed in batch.seeds]
    matched = [min(length, config.num_queries) for length in lengths]

    def random_points(count: int) -> Tensor:
        draws = zip(matched, generators, strict=True)
        return torch.cat([torch.rand(own, count, 2, generator=each, device=place) for own, each in draws])

    def loss_of(layer: Segmentation, clips: Tensor, queries: Tensor, targets: Tensor) -> Tensor:
        labels = torch.full(layer.classes.shape[:2], config.num_labels, device=place)
        labels[clips, queries] = classes[clips, targets]
        weights = network.core.criterion.empty_weight
        errors = cross_entropy(layer.classes.flatten(0, 1), labels.flatten(), weights, reduction="sum")
        found = layer.masks.flatten(2, 3)[clips, queries][:, None]
        points = _uncertain_points(config, found, random_points)
        logits, wanted = (
            sample_point(each, points, align_corners=False)[:, 0]
            for each in (found, masks[clips, targets][:, None])
        )
        return (
            config.class_weight * errors / counts.query_weights
            + config.mask_weight * sigmoid_cross_entropy_loss(logits, wanted, counts.masks)
            + config.dice_weight * dice_loss(logits, wanted, counts.masks)
        )

    with full_precision(masks):
        pairs = match(config, layers, masks, classes.clamp(min=0), lengths, generators)
        return torch.stack([loss_of(layer, *own) for layer, own in zip(layers, pairs, strict=True)]).sum()


@torch.no_grad()
def _uncertain_points(config: Any, logits: Tensor, random_points: Callable[[int], Tensor]) -> Tensor:
    """PointRend's: of many random points those where a mask is least sure, and some more anywhere."""
    count = config.train_num_points
    many, chosen = (
        random_points(int(count * config.oversample_ratio)),
        int(count * config.importance_sample_ratio),
    )
    sureness = sample_point(logits, many, align_corners=False)[:, 0].abs()
    places = sureness.topk(chosen, largest=False, sorted=False).indices
    return torch.cat([many.gather(1, places[..., None].expand(-1, -1, 2)), random_points(count - chosen)], 1)


def mask_contrastive_loss(found: Segmentation, batch: Batch) -> Tensor:
    """Mask2Anomaly's, as its authors' code has it."""
    scores = _scores(max_logit, found, batch.labels)
    inliers = (scores.square() * (batch.labels < OUTLIER)).sum() / _Counts(*batch.counts).inliers
    return (inliers + _outliers_hinge(_MASK2ANOMALY_MARGIN, scores, batch)) / 2


def squared_hinge_loss(found: Segmentation, batch: Batch) -> Tensor:
    """RbA's. Its hinge for inliers is at 0, which the score never passes."""
    return _outliers_hinge(_RBA_THRESHOLD, _scores(rba, found, batch.labels), batch) / 2


OUTLIER_LOSSES: dict[str, OutlierLoss] = {"mask2anomaly": mask_contrastive_loss, "rba": squared_hinge_loss}
"""EAM and AEM have none: to the mask loss, a pasted object is already outside every mask."""


def _scores(score: Score, found: Segmentation, labels: Tensor) -> Tensor:
    with full_precision(labels):
        small = [score(classes.softmax(-1), masks.sigmoid()) for classes, masks in zip(*found, strict=True)]
        return enlarged(torch.stack(small), labels.shape[-2:])


def _outliers_hinge(margin: float, scores: Tensor, batch: Batch) -> Tensor:
    errors = (margin - scores).relu().square() * (batch.labels == OUTLIER)
    return errors.sum() / _Counts(*batch.counts).outliers
