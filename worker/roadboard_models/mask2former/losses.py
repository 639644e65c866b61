"""Mask2Former's loss on clips, and what outlier exposure adds to it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from roadboard_models.anomaly_scores import Score, max_logit, rba
from roadboard_models.devices import full_precision
from roadboard_models.mask2former.network import MaskTransformer, Segmentation
from roadboard_models.preprocessing import enlarged
from roadboard_models.training.labels import OUTLIER

OutlierLoss = Callable[[Segmentation, Tensor], Tensor]

_MASK2ANOMALY_MARGIN = 1.0
_RBA_THRESHOLD = 5.0


def mask_loss(network: MaskTransformer, layers: Sequence[Segmentation], labels: Tensor) -> Tensor:
    """`labels` is by clip, frame, row and column. As in the original, unlabelled pixels are in no mask."""
    core, tall = network.core, labels.flatten(1, 2)
    classes = [own[own < OUTLIER].unique().long() for own in tall]
    masks = [(own == present[:, None, None]).float() for own, present in zip(tall, classes, strict=True)]
    with full_precision(labels):
        losses = [
            core.get_loss(core.get_loss_dict(layer.masks.flatten(2, 3), layer.classes, masks, classes, None))
            for layer in layers
        ]
    return torch.stack(losses).sum()


def mask_contrastive_loss(found: Segmentation, labels: Tensor) -> Tensor:
    """Mask2Anomaly's, as its authors' code has it."""
    inliers, outliers = _scores_apart(max_logit, found, labels)
    return (_mean(inliers.square()) + _mean((_MASK2ANOMALY_MARGIN - outliers).relu().square())) / 2


def squared_hinge_loss(found: Segmentation, labels: Tensor) -> Tensor:
    """RbA's. Its hinge for inliers is at 0, which the score never passes."""
    _, outliers = _scores_apart(rba, found, labels)
    return _mean((_RBA_THRESHOLD - outliers).relu().square()) / 2


OUTLIER_LOSSES: dict[str, OutlierLoss] = {"mask2anomaly": mask_contrastive_loss, "rba": squared_hinge_loss}
"""EAM and AEM have none: to the mask loss, a pasted object is already outside every mask."""


def _scores_apart(score: Score, found: Segmentation, labels: Tensor) -> tuple[Tensor, Tensor]:
    with full_precision(labels):
        small = [score(classes.softmax(-1), masks.sigmoid()) for classes, masks in zip(*found, strict=True)]
        scores = enlarged(torch.stack(small), labels.shape[-2:])
    return scores[labels < OUTLIER], scores[labels == OUTLIER]


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(1, len(values))
