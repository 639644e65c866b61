"""Obstacle scores from a mask transformer's queries. Higher means more likely an obstacle.

Each takes `classes`, the queries' softmax with the no-object column last, and `masks`, their sigmoids.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Score = Callable[[Tensor, Tensor], Tensor]

CITYSCAPES_CLASSES = 19
_BUILDING, _SKY = 2, 10


def class_logits(classes: Tensor, masks: Tensor) -> Tensor:
    """What the queries vote for each known class, at each pixel."""
    return torch.einsum("qk,q...->k...", classes[:, :-1], masks)


def max_softmax(classes: Tensor, masks: Tensor) -> Tensor:
    return 1 - class_logits(classes, masks).softmax(0).amax(0)


def entropy(classes: Tensor, masks: Tensor) -> Tensor:
    shares = class_logits(classes, masks).log_softmax(0)
    return -(shares.exp() * shares).sum(0) / math.log(len(shares))


def energy(classes: Tensor, masks: Tensor) -> Tensor:
    return -class_logits(classes, masks).logsumexp(0)


def max_logit(classes: Tensor, masks: Tensor) -> Tensor:
    return -class_logits(classes, masks).amax(0)


def one_less_max_logit(classes: Tensor, masks: Tensor) -> Tensor:
    return 1 + max_logit(classes, masks)


def refined(classes: Tensor, masks: Tensor) -> Tensor:
    """Mask2Anomaly's score, set to 0 inside sure masks of Cityscapes' stuff other than road and sidewalk.

    As in its authors' code, that takes two such masks or more.
    """
    sureness, labels = classes.max(1)
    is_stuff = (sureness > 0.95) & (labels >= _BUILDING) & (labels <= _SKY)
    shares = sureness * is_stuff * (is_stuff.sum() > 1)
    return one_less_max_logit(classes, masks) * ((shares * masks.movedim(0, -1)).amax(-1) < 0.5)


def void_classifier(classes: Tensor, masks: Tensor) -> Tensor:
    return torch.einsum("q,q...->...", classes[:, -1], masks)


def eam(classes: Tensor, masks: Tensor) -> Tensor:
    return -torch.einsum("q,q...->...", classes[:, :-1].amax(1), masks)


def rba(classes: Tensor, masks: Tensor) -> Tensor:
    return -class_logits(classes, masks).tanh().sum(0)


SCORES: dict[str, Score] = {
    "max-softmax": max_softmax,
    "entropy": entropy,
    "energy": energy,
    "max-logit": max_logit,
    "void-classifier": void_classifier,
    "mask2anomaly": one_less_max_logit,
    "eam": eam,
    "aem": max_logit,
    "rba": rba,
    "m2f-video": one_less_max_logit,
    "hm2f-video": one_less_max_logit,
    "dvis": one_less_max_logit,
}
