"""Mask2Former's scores, M2F-Video and HM2F-Video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from torch import Tensor

from roadboard.model_catalog import MODELS, RunSettings
from roadboard_models.anomaly_scores import CITYSCAPES_CLASSES, SCORES, Score, refined
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, Pending
from roadboard_models.mask2former.network import MaskTransformer
from roadboard_models.prefetch import batched
from roadboard_models.preprocessing import Size, as_input, at_width, enlarged, frame_scores, padded
from roadboard_models.registry import ModelContext

_CITYSCAPES_WIDTH = 2048


@dataclass(frozen=True)
class MaskScores:
    """A sequence is cut into clips that do not overlap. The last may be shorter."""

    network: MaskTransformer
    score: Score
    width: int | None
    """None for each frame's own size, up to Cityscapes' width."""
    clip_length: int
    batch_size: int
    device: Device
    mirrors: bool = False
    """Whether a frame's scores are averaged with those of its mirror image."""

    def input_size(self, shape: Sequence[int]) -> Size:
        if self.width or shape[1] > _CITYSCAPES_WIDTH:
            return at_width(shape, self.width or _CITYSCAPES_WIDTH)
        return shape[0], shape[1]

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Pending]:
        clips = batched(input_frames, self.clip_length)
        for (length, shape), alike in groupby(clips, lambda clip: (len(clip), clip[0].pixels.shape)):
            for batch in batched(alike, self.batch_size):
                frames = [*chain(*batch)]
                pixels = as_input(frames, self.input_size(shape), self.device)
                maps = self._maps(pixels, length)
                if self.mirrors:
                    pairs = zip(maps, self._maps(pixels.flip(-1), length), strict=True)
                    maps = ((own + other.flip(-1)) / 2 for own, other in pairs)
                yield from map(frame_scores, maps, frames)

    def _maps(self, pixels: Tensor, length: int) -> Iterator[Tensor]:
        size, pixels = pixels.shape[-2:], padded(pixels)
        with self.device.autocast():
            decoded = self.network(pixels.unflatten(0, (-1, length)))
        found = self.network.segment(decoded.queries[-1], decoded.pixels)
        for classes, masks in zip(*found, strict=True):
            for own in masks.unbind(1):
                yield _scored(self.score, classes, own, pixels.shape[-2:])[: size[0], : size[1]]


def _scored(score: Score, classes: Tensor, masks: Tensor, size: Sequence[int]) -> Tensor:
    return score(classes.softmax(-1), enlarged(masks, size).sigmoid_())


def clip_scores(
    score: Score, classes: Tensor, masks: Tensor, input_frames: Sequence[InputFrame], size: Size
) -> Iterator[Pending]:
    for number, input_frame in enumerate(input_frames):
        yield frame_scores(_scored(score, classes, masks[:, number], size), input_frame)


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    model, device = MODELS[settings.model], model_context.device
    weights = model_context.weights(settings.weights_source)
    if weights.kind != model.network:
        weights.require_card(str(model.network), str(model.trained_by))
    network, card = MaskTransformer.of(weights), weights.card
    weights.require_trained(network)
    width = settings.width or (card.width if card else None)
    length = settings.clip_length or (card.clip_length if card else 1)
    batch_size = max(1, (settings.batch_size or device.batch_size) // length)
    configuration = {
        "Network": network.in_words,
        "Width": str(width or f"the frame's own, up to {_CITYSCAPES_WIDTH}"),
        "Clip length": str(length),
        **(card.in_words if card else {"Training": "by others"}),
    }
    score = SCORES[model.name]
    mirrors = model.name == "mask2anomaly" and bool(network.architecture.get("has_background_attention"))
    if mirrors:
        is_refined = network.core.config.num_labels == CITYSCAPES_CLASSES
        score = refined if is_refined else score
        configuration["Scores"] = "refined, and " * is_refined + "averaged with the mirror image's"
    return LoadedModel(
        MaskScores(network.to(device.place).eval(), score, width, length, batch_size, device, mirrors),
        configuration,
        [weights.used],
        uses_video=length > 1,
        exposure=card.exposure if card else None,
    )
