"""Mask2Former's scores, M2F-Video and HM2F-Video."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from torch import Tensor

from roadboard.model_catalog import MODELS, RunSettings
from roadboard_models.anomaly_scores import SCORES, Score
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, ObstacleScores
from roadboard_models.mask2former.network import MaskTransformer
from roadboard_models.prefetch import batched
from roadboard_models.preprocessing import Size, as_input, at_width, enlarged, frame_scores
from roadboard_models.registry import ModelContext

_CITYSCAPES_WIDTH = 2048


@dataclass(frozen=True)
class MaskScores:
    """A sequence is cut into clips that do not overlap. The last may be shorter."""

    network: MaskTransformer
    score: Score
    width: int
    clip_length: int
    batch_size: int
    device: Device

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[ObstacleScores]:
        for length, clips in groupby(batched(input_frames, self.clip_length), len):
            for batch in batched(clips, self.batch_size):
                size = at_width(batch[0][0].pixels.shape, self.width)
                with self.device.autocast():
                    pixels = as_input([*chain(*batch)], size, self.device)
                    decoded = self.network(pixels.unflatten(0, (-1, length)))
                found = self.network.segment(decoded.queries[-1], decoded.pixels)
                for clip, classes, masks in zip(batch, *found, strict=True):
                    yield from clip_scores(self.score, classes, masks, clip, size)


def clip_scores(
    score: Score, classes: Tensor, masks: Tensor, input_frames: Sequence[InputFrame], size: Size
) -> Iterator[ObstacleScores]:
    for number, input_frame in enumerate(input_frames):
        yield frame_scores(
            score(classes.softmax(-1), enlarged(masks[:, number], size).sigmoid_()), input_frame
        )


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    model, device = MODELS[settings.model], model_context.device
    weights = model_context.weights(settings.weights_source)
    if weights.kind != model.network:
        weights.require_card(str(model.network), str(model.trained_by))
    network, card = MaskTransformer.of(weights), weights.card
    weights.require_trained(network)
    width = settings.width or (card and card.width) or _CITYSCAPES_WIDTH
    length = settings.clip_length or (card.clip_length if card else 1)
    batch_size = max(1, (settings.batch_size or device.batch_size) // length)
    return LoadedModel(
        MaskScores(network.to(device.place).eval(), SCORES[model.name], width, length, batch_size, device),
        {"Width": str(width), "Clip length": str(length), "Training": card.training if card else "by others"},
        [weights.used],
        uses_video=length > 1,
        exposure=card.exposure if card else None,
    )
