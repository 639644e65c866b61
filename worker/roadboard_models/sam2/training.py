"""How CC-SAM2 is trained."""

from collections.abc import Hashable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import Sam2Model

from roadboard.limits import GIB
from roadboard_models.preprocessing import enlarged
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.sam2.cc_sam2 import ClassConditionedSam, input_size
from roadboard_models.training.labels import IGNORED
from roadboard_models.training.plans import Batch, Stage, Targets, TrainingPlan
from roadboard_models.training.recipes import Recipe

_CACHE_BYTES = 2 * GIB
_SIZED_BY_CLASSES = ("mask_tokens.", "iou_prediction_head.")


def plan(recipe: Recipe, model_context: ModelContext) -> TrainingPlan:
    sam = load_pretrained(Sam2Model, model_context.weights(recipe.encoder))
    network = ClassConditionedSam({"sam2": sam.config.to_dict(), "classes": recipe.classes})
    network.sam = sam
    _start_from_sams_decoder(network)
    cache = _FeatureCache(network)

    def loss(batch: Batch) -> Tensor:
        frames = map(cache.features, batch.keys, batch.pixels.flatten(0, 1))
        logits = network([torch.cat(level) for level in zip(*frames, strict=True)])
        labels = batch.labels.flatten(0, 1).long()
        total = cross_entropy(
            enlarged(logits, labels.shape[1:]), labels, ignore_index=IGNORED, reduction="sum"
        )
        return total / batch.counts[0]

    stage = Stage(
        "decoder",
        {network.decoder: 1},
        loss,
        targets=lambda labels: Targets([int(np.count_nonzero(labels != IGNORED))]),
    )
    return TrainingPlan("cc-sam2", network, [stage], size=input_size(sam))


def _start_from_sams_decoder(network: ClassConditionedSam) -> None:
    """As in the authors' code, the tokens stay random, and so do the MLPs past SAM 2's four.

    Copies would give all classes one large offset, which cross-entropy ignores and the score does not.
    """
    pretrained = network.sam.mask_decoder.state_dict()
    network.decoder.load_state_dict(
        {name: tensor for name, tensor in pretrained.items() if not name.startswith(_SIZED_BY_CLASSES)},
        strict=False,
    )


class _FeatureCache:
    """The frozen encoder is nearly all of the work, and a small data set's frames come again and again."""

    def __init__(self, network: ClassConditionedSam) -> None:
        self._network = network
        self._kept: dict[Hashable, list[Tensor]] = {}
        self._size = 0

    def features(self, key: Hashable, pixels: Tensor) -> list[Tensor]:
        features = self._kept.get(key) or self._network.features(pixels[None])
        if key not in self._kept and self._size < _CACHE_BYTES:
            self._kept[key] = features
            self._size += sum(level.nbytes for level in features)
        return features
