"""ZS-SAM2: CLIP or SigLIP says how sure it is that each of SAM 2's masks is a Cityscapes class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import Sam2Model

from roadboard.model_catalog import CLIP, RunSettings
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, Pending
from roadboard_models.prefetch import batched, prefetch_map, usable_cores
from roadboard_models.preprocessing import Size, as_input, enlarged
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.sam2.cc_sam2 import input_size
from roadboard_models.sam2.classifiers import CropClassifier, load_classifier
from roadboard_models.sam2.proposals import boxes_of, propose_masks
from roadboard_models.transfers import to_host

_POINTS_PER_SIDE = 32
_PER_IMAGE_OF_A_BATCH = 16
"""Points or crops."""


def painted(masks: Tensor, probabilities: Tensor) -> Tensor:
    """Where masks overlap the smaller counts, or the road's would hide whatever lies on it."""
    scores = torch.ones(masks.shape[1:], device=masks.device)
    areas = torch.empty(len(masks), dtype=torch.long, device=masks.device)
    for number, mask in enumerate(masks):  # Counting along axes would copy all masks as 64-bit numbers.
        areas[number] = mask.count_nonzero()
    for number in areas.argsort(descending=True, stable=True).tolist():
        scores = torch.where(masks[number], 1 - probabilities[number].max(), scores)
    return scores


@dataclass(frozen=True)
class ZeroShotScores:
    sam: Any
    classifier: CropClassifier
    points: int
    at_once: int
    device: Device

    def input_size(self, shape: Sequence[int]) -> Size:
        return input_size(self.sam)

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Pending]:
        for input_frame in input_frames:
            masks = self.masks(input_frame)
            crops = [
                input_frame.pixels[top:bottom, left:right]
                for top, left, bottom, right in boxes_of(masks).tolist()
            ]
            prepared = prefetch_map(self.classifier.prepared, crops, usable_cores(), 2 * self.at_once)
            parts = [self.classifier.probabilities(batch) for batch in batched(prepared, self.at_once)]
            yield to_host(painted(masks, torch.cat(parts) if parts else torch.empty(0)))

    def masks(self, input_frame: InputFrame) -> Tensor:
        with self.device.autocast():
            pixels = as_input([input_frame], input_size(self.sam), self.device)
            logits = propose_masks(self.sam, pixels, self.points, self.at_once)
        masks = torch.empty(
            len(logits), *input_frame.pixels.shape[:2], dtype=torch.bool, device=logits.device
        )
        for number, own in enumerate(logits):
            masks[number] = enlarged(own, masks.shape[1:]) > 0
        return masks[masks.flatten(1).any(1)]


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    device = model_context.device
    weights, classifier = map(model_context.weights, (settings.weights_source, settings.classifier or CLIP))
    sam = load_pretrained(Sam2Model, weights).to(device.place).eval()
    weights.require_trained(sam)
    points = settings.points or _POINTS_PER_SIDE
    at_once = _PER_IMAGE_OF_A_BATCH * (settings.batch_size or device.batch_size)
    return LoadedModel(
        ZeroShotScores(sam, load_classifier(classifier, device), points, at_once, device),
        {"Points": f"{points} x {points}"},
        [weights.used, classifier.used],
    )
