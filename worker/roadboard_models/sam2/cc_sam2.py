"""CC-SAM2: SAM 2, frozen, with a second mask decoder that has a token for each class.

As in its authors' code, SAM 2's memory is never used, so each frame is predicted alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import Sam2Config, Sam2MaskDecoderConfig, Sam2Model
from transformers.models.sam2.modeling_sam2 import Sam2MaskDecoder

from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device, full_precision
from roadboard_models.interface import InputFrame, LoadedModel, Pending
from roadboard_models.prefetch import batched
from roadboard_models.preprocessing import Size, as_input, enlarged
from roadboard_models.pretrained import config_of
from roadboard_models.registry import ModelContext
from roadboard_models.transfers import to_host


def input_size(sam: Any) -> Size:
    """SAM 2 stretches every image to a square."""
    side = sam.config.prompt_encoder_config.image_size
    return side, side


class ClassConditionedSam(nn.Module):
    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        self.architecture = architecture
        self.sam: Any = Sam2Model(config_of(Sam2Config, architecture["sam2"]))
        values = self.sam.config.mask_decoder_config.to_dict() | {
            "num_multimask_outputs": architecture["classes"]
        }
        config = config_of(Sam2MaskDecoderConfig, values)
        config._attn_implementation = "sdpa"
        self.decoder: Any = Sam2MaskDecoder(config)

    def features(self, pixels: Tensor) -> list[Tensor]:
        """The finest first."""
        with torch.no_grad():
            return list(self.sam.get_image_embeddings(pixels))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """Logits by image, class, row and column, at a quarter of the input's size."""
        *fine, coarse = (level.float().contiguous() for level in features)
        with full_precision(coarse):  # Its logits are the scores, and it costs little beside the encoder.
            positions = self.sam.get_image_wide_positional_embeddings()
            logits: Tensor = self.decoder(
                image_embeddings=coarse,
                image_positional_embeddings=positions.expand(len(coarse), -1, -1, -1),
                sparse_prompt_embeddings=coarse.new_empty(len(coarse), 1, 0, coarse.shape[1]),
                dense_prompt_embeddings=self.sam.prompt_encoder.no_mask_embed.weight[..., None, None],
                multimask_output=True,
                high_resolution_features=fine,
            )[0]
        return logits[:, 0]


@dataclass(frozen=True)
class ClassConditionedScores:
    network: ClassConditionedSam
    batch_size: int
    device: Device

    def input_size(self, shape: Sequence[int]) -> Size:
        return input_size(self.network.sam)

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Pending]:
        for batch in batched(input_frames, self.batch_size):
            with self.device.autocast():
                features = self.network.features(as_input(batch, input_size(self.network.sam), self.device))
            for input_frame, logits in zip(batch, self.network(features), strict=True):
                yield to_host(-enlarged(logits, input_frame.pixels.shape[:2]).amax(0))


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    weights, device = model_context.weights(settings.weights_source), model_context.device
    card = weights.require_card("cc-sam2", "cc-sam2")
    network = weights.load_into(ClassConditionedSam(card.architecture)).to(device.place).eval()
    return LoadedModel(
        ClassConditionedScores(network, settings.batch_size or device.batch_size, device),
        {"Training": card.training},
        [weights.used],
    )
