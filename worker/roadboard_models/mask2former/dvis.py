"""DVIS: a per-frame segmenter, a tracker and a temporal refiner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from roadboard.model_catalog import RunSettings
from roadboard_models.anomaly_scores import SCORES, Score
from roadboard_models.devices import Device, full_precision
from roadboard_models.interface import InputFrame, LoadedModel, Pending, Prediction
from roadboard_models.mask2former.dvis_blocks import Refiner, Sizes, Tracker
from roadboard_models.mask2former.inference import clip_scores
from roadboard_models.mask2former.network import MaskTransformer, Segmentation
from roadboard_models.prefetch import batched
from roadboard_models.preprocessing import Size, as_input, at_width
from roadboard_models.registry import ModelContext

_WINDOW = 30


class Dvis(nn.Module):
    def __init__(self, segmenter: MaskTransformer) -> None:
        super().__init__()
        config = segmenter.core.config
        sizes = Sizes(config.hidden_dim, config.num_attention_heads, config.dim_feedforward)
        self.segmenter, self.tracker, self.refiner = segmenter, Tracker(sizes), Refiner(sizes)

    @property
    def architecture(self) -> dict[str, Any]:
        return self.segmenter.architecture

    def per_frame(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's queries and pixel embeddings, by clip and frame."""
        decoded = self.segmenter(clips.flatten(0, 1)[:, None])
        shape = clips.shape[:2]
        return decoded.queries[-1].float().unflatten(0, shape), decoded.pixels[:, :, 0].unflatten(0, shape)

    def segment(self, tracks: Tensor, pixels: Tensor) -> Segmentation:
        """A track has a mask in each frame, and one class."""
        classify, embed = self.segmenter.heads
        with full_precision(tracks):
            weights = self.refiner.frame_weight(tracks).softmax(1)
            masks = torch.einsum("btqc,btchw->bqthw", embed(tracks), pixels)
            return Segmentation(classify((weights * tracks).sum(1)), masks)

    def tracked_classes(self, tracks: Tensor) -> Tensor:
        """Before the refiner, each frame counts alike."""
        with full_precision(tracks):
            return self.segmenter.heads[0](tracks.mean(1))


@dataclass(frozen=True)
class DvisScores:
    """The tracker runs through a sequence. The refiner sees a window at a time, which bounds the memory."""

    network: Dvis
    score: Score
    width: int
    window: int
    batch_size: int
    device: Device

    def input_size(self, shape: Sequence[int]) -> Size:
        return at_width(shape, self.width)

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Prediction | Pending]:
        memory = None
        for window in batched(input_frames, self.window):
            size = self.input_size(window[0].pixels.shape)
            with self.device.autocast():
                parts = [
                    self.network.per_frame(as_input(batch, size, self.device)[None])
                    for batch in batched(window, self.batch_size)
                ]
                queries, pixels = (torch.cat(part, dim=1) for part in zip(*parts, strict=True))
                tracks, memory = self.network.tracker(queries, memory)
                refined = self.network.refiner(tracks[-1], queries)[-1]
            classes, masks = self.network.segment(refined, pixels)
            score = partial(self._score, self.network.tracked_classes(tracks[-1])[0].softmax(-1))
            yield from clip_scores(score, classes[0], masks[0], window, size)

    def _score(self, tracked: Tensor, refined: Tensor, masks: Tensor) -> Tensor:
        """As in the original, a class is as likely as the surer of the tracker and the refiner says."""
        return self.score(torch.maximum(tracked, refined), masks)


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    weights, device = model_context.weights(settings.weights_source), model_context.device
    card = weights.require_card("dvis", "dvis")
    network = weights.load_into(Dvis(MaskTransformer(card.architecture))).to(device.place).eval()
    assert card.width is not None
    width, window = settings.width or card.width, settings.clip_length or _WINDOW
    return LoadedModel(
        DvisScores(network, SCORES["dvis"], width, window, settings.batch_size or device.batch_size, device),
        {"Width": str(width), "Refiner's window": str(window), **card.in_words},
        [weights.used],
        uses_video=True,
        exposure=card.exposure,
    )
