"""CLIP and SigLIP, which say how likely a crop is to show each of Cityscapes' classes."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import (
    CLIPImageProcessorPil,
    CLIPModel,
    CLIPTokenizer,
    PreTrainedTokenizerFast,
    SiglipImageProcessorPil,
    SiglipModel,
)

from roadboard.dataset.images import Pixels
from roadboard.errors import RoadboardError
from roadboard_models.devices import Device
from roadboard_models.pretrained import load_pretrained
from roadboard_models.training.labels import CITYSCAPES_CLASSES
from roadboard_models.transfers import to_device
from roadboard_models.weights import Weights


class CropClassifier(ABC):
    _MODEL: ClassVar[Any]
    _TOKENIZER_FILES: ClassVar[tuple[str, ...]]
    """Any one will do."""

    def __init__(self, weights: Weights, device: Device) -> None:
        self._device = device
        self._network = load_pretrained(self._MODEL, weights).to(device.place).eval()
        weights.require_trained(self._network)
        if not any((weights.folder / name).exists() for name in self._TOKENIZER_FILES):
            raise RoadboardError(f"{weights.name} lacks its tokenizer's {self._TOKENIZER_FILES[0]}.")
        self._processor = self._processor_for(self._network.config.vision_config.image_size)
        tokens = self._tokens(weights.folder, list(CITYSCAPES_CLASSES.values())).to(device.place)
        with torch.no_grad():
            self._names = normalize(self._network.get_text_features(**tokens).pooler_output)

    def prepared(self, crop: Pixels) -> Tensor:
        # Or a crop that is 1 or 3 pixels high would be taken for one with its colours first.
        batch = self._processor([crop], return_tensors="pt", input_data_format="channels_last")
        pixels: Tensor = batch.pixel_values[0]
        return pixels

    def probabilities(self, prepared: list[Tensor]) -> Tensor:
        """By crop and class."""
        pixels = to_device(torch.stack(prepared), self._device.place)
        with self._device.autocast():
            features = self._network.get_image_features(pixel_values=pixels).pooler_output
        return self._activated(self._network.logit_scale.exp() * normalize(features.float()) @ self._names.T)

    @abstractmethod
    def _processor_for(self, side: int) -> Any: ...

    @abstractmethod
    def _tokens(self, folder: Path, names: list[str]) -> Any: ...

    @abstractmethod
    def _activated(self, logits: Tensor) -> Tensor: ...


class _Clip(CropClassifier):
    _MODEL = CLIPModel
    _TOKENIZER_FILES = ("tokenizer.json", "vocab.json")

    def _processor_for(self, side: int) -> Any:
        return CLIPImageProcessorPil(size={"shortest_edge": side}, crop_size=side)

    def _tokens(self, folder: Path, names: list[str]) -> Any:
        return CLIPTokenizer.from_pretrained(folder)(names, padding=True, return_tensors="pt")

    def _activated(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)


class _Siglip(CropClassifier):
    _MODEL = SiglipModel
    _TOKENIZER_FILES = ("tokenizer.json",)

    def _processor_for(self, side: int) -> Any:
        return SiglipImageProcessorPil(size={"height": side, "width": side})

    def _tokens(self, folder: Path, names: list[str]) -> Any:
        """It reads a text at the last position, and was trained to attend to the padding before it."""
        # SiglipTokenizer gives the same tokens, but needs SentencePiece.
        return PreTrainedTokenizerFast.from_pretrained(folder)(
            names,
            padding="max_length",
            max_length=self._network.config.text_config.max_position_embeddings,
            return_attention_mask=False,
            return_token_type_ids=False,
            return_tensors="pt",
        )

    def _activated(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(logits + self._network.logit_bias)


_CLASSIFIERS: dict[str, type[CropClassifier]] = {"clip": _Clip, "siglip": _Siglip}


def load_classifier(weights: Weights, device: Device) -> CropClassifier:
    if weights.kind not in _CLASSIFIERS:
        raise RoadboardError(
            f"{weights.name} holds {weights.kind} weights, and a classifier needs CLIP or SigLIP weights."
        )
    return _CLASSIFIERS[weights.kind](weights, device)
