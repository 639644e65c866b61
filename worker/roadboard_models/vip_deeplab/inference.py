"""Runs ViP-DeepLab over a context, one moment of all cameras at a time."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, Pending
from roadboard_models.preprocessing import Size, as_input, at_width
from roadboard_models.registry import ModelContext
from roadboard_models.transfers import to_host
from roadboard_models.vip_deeplab.network import VipDeepLab
from roadboard_models.vip_deeplab.panorama import RADIUS_METRES
from roadboard_models.vip_deeplab.post_processing import ArrivingView, PostProcessing
from roadboard_models.vip_deeplab.tracking import LEAST_STITCHING_IOU


@dataclass(frozen=True)
class PanoramicPanoptic:
    network: VipDeepLab
    width: int
    device: Device

    def input_size(self, shape: Sequence[int]) -> Size:
        return at_width(shape, self.width)

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Pending]:
        earlier_tops: dict[str, Tensor] = {}
        with closing(PostProcessing()) as post_processing:
            for _, moment in groupby(input_frames, lambda each: each.frame.name.partition(",")[0]):
                by_camera = {input_frame.frame.name.partition(",")[2]: input_frame for input_frame in moment}
                yield from post_processing.start(by_camera, self._views(by_camera, earlier_tops))

    def _views(
        self, by_camera: dict[str, InputFrame], earlier_tops: dict[str, Tensor]
    ) -> dict[str, ArrivingView]:
        """Cameras of one size make a batch."""
        sizes = {name: self.input_size(input_frame.pixels.shape) for name, input_frame in by_camera.items()}
        views: dict[str, ArrivingView] = {}
        for size in sorted(set(sizes.values())):
            names = [name for name in sizes if sizes[name] == size]
            with self.device.autocast():
                features = self.network.features(as_input([by_camera[n] for n in names], size, self.device))
                heads, tops = self.network(features, coarse=True), dict(zip(names, features[-1], strict=True))
                earlier = torch.stack([earlier_tops.get(name, tops[name]) for name in names])
                back = self.network.offsets_back(earlier, features, coarse=True)
            earlier_tops |= tops
            # `argmax` takes many times as long on a CPU.
            maps = (heads.classes.max(1).indices.byte() + 1, heads.centres[:, 0], heads.offsets, back)
            for name, *own in zip(names, *maps, strict=True):
                views[name] = tuple(to_host(each.contiguous()) for each in own)
        return views


def load(settings: RunSettings, model_context: ModelContext) -> LoadedModel:
    weights, device = model_context.weights(settings.weights_source), model_context.device
    card = weights.require_card("vip-deeplab", "vip-deeplab")
    network = weights.load_into(VipDeepLab(card.architecture)).to(device.place).eval()
    assert card.width is not None
    width = settings.width or card.width
    stitching = f"IoU above {LEAST_STITCHING_IOU}, on a sphere of {RADIUS_METRES:g} m"
    return LoadedModel(
        PanoramicPanoptic(network, width, device),
        {"Width": str(width), "Stitching": stitching, **card.in_words},
        [weights.used],
        uses_video=True,
    )
