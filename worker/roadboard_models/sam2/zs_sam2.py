"""ZS-SAM2: CLIP says how sure it is that each of SAM 2's masks is a Cityscapes class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import CLIPImageProcessorPil, CLIPModel, CLIPTokenizer, Sam2Model

from roadboard.dataset.images import Pixels
from roadboard.errors import RoadboardError
from roadboard.model_catalog import CLIP, RunSettings
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, ObstacleScores
from roadboard_models.prefetch import batched
from roadboard_models.preprocessing import as_input, enlarged
from roadboard_models.pretrained import load_pretrained
from roadboard_models.registry import ModelContext
from roadboard_models.sam2.cc_sam2 import input_size
from roadboard_models.sam2.proposals import boxes_of, propose_masks
from roadboard_models.training.labels import CITYSCAPES_CLASSES
from roadboard_models.weights import Weights

_POINTS_PER_SIDE = 32
_PER_IMAGE_OF_A_BATCH = 16
"""Points or crops."""


class CropClassifier:
    def __init__(self, weights: Weights, device: Device) -> None:
        self._device = device
        self._clip = load_pretrained(CLIPModel, weights).to(device.place).eval()
        weights.require_trained(self._clip)
        if not any((weights.folder / name).exists() for name in ("tokenizer.json", "vocab.json")):
            raise RoadboardError(f"{weights.name} lacks its tokenizer's files.")
        side = self._clip.config.vision_config.image_size
        self._processor = CLIPImageProcessorPil(size={"shortest_edge": side}, crop_size=side)
        tokenizer = CLIPTokenizer.from_pretrained(weights.folder)
        tokens = tokenizer(list(CITYSCAPES_CLASSES.values()), padding=True, return_tensors="pt")
        with torch.no_grad():
            self._names = normalize(self._clip.get_text_features(**tokens.to(device.place)).pooler_output)

    def probabilities(self, crops: list[Pixels]) -> Tensor:
        """By crop and class."""
        # Or a crop that is 1 or 3 pixels high would be taken for one with its colours first.
        batch = self._processor(crops, return_tensors="pt", input_data_format="channels_last")
        with self._device.autocast():
            features = self._clip.get_image_features(**batch.to(self._device.place)).pooler_output
        return torch.softmax(
            self._clip.logit_scale.exp() * normalize(features.float()) @ self._names.T, dim=1
        )


def painted(masks: Tensor, probabilities: Tensor) -> Tensor:
    """Where masks overlap the smaller counts, or the road's would hide whatever lies on it."""
    scores = torch.ones(masks.shape[1:], device=masks.device)
    for number in sorted(range(len(masks)), key=lambda number: -int(masks[number].count_nonzero())):
        scores.masked_fill_(masks[number], 1 - probabilities[number].max())
    return scores


@dataclass(frozen=True)
class ZeroShotScores:
    sam: Any
    classifier: CropClassifier
    points: int
    at_once: int
    device: Device

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[ObstacleScores]:
        for input_frame in input_frames:
            masks = self.masks(input_frame)
            crops = [
                input_frame.pixels[top:bottom, left:right]
                for top, left, bottom, right in boxes_of(masks).tolist()
            ]
            parts = [self.classifier.probabilities(batch) for batch in batched(crops, self.at_once)]
            yield painted(masks, torch.cat(parts) if parts else torch.empty(0)).cpu().numpy()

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
    weights, clip = map(model_context.weights, (settings.weights_source, settings.classifier or CLIP))
    sam = load_pretrained(Sam2Model, weights).to(device.place).eval()
    weights.require_trained(sam)
    points = settings.points or _POINTS_PER_SIDE
    at_once = _PER_IMAGE_OF_A_BATCH * (settings.batch_size or device.batch_size)
    return LoadedModel(
        ZeroShotScores(sam, CropClassifier(clip, device), points, at_once, device),
        {"Points": f"{points} x {points}"},
        [weights.used, clip.used],
    )
