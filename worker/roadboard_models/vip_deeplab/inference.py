"""Runs ViP-DeepLab over a context, one moment of all cameras at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from roadboard.errors import RoadboardError
from roadboard.model_catalog import RunSettings
from roadboard_models.devices import Device
from roadboard_models.interface import InputFrame, LoadedModel, Panoptic
from roadboard_models.preprocessing import as_input, at_width, resized_labels
from roadboard_models.registry import ModelContext
from roadboard_models.vip_deeplab.network import VipDeepLab
from roadboard_models.vip_deeplab.panorama import RADIUS_METRES, Camera, Overlap, overlaps_of
from roadboard_models.vip_deeplab.tracking import LEAST_STITCHING_IOU, Tracks, View


@dataclass(frozen=True)
class PanoramicPanoptic:
    network: VipDeepLab
    width: int
    device: Device

    def predict(self, input_frames: Iterator[InputFrame]) -> Iterator[Panoptic]:
        tracks = Tracks()
        earlier_tops: dict[str, Tensor] = {}
        overlaps: dict[tuple[str, ...], list[Overlap]] = {}
        for _, moment in groupby(input_frames, lambda input_frame: input_frame.frame.name.partition(",")[0]):
            by_camera = {input_frame.frame.name.partition(",")[2]: input_frame for input_frame in moment}
            if (names := tuple(by_camera)) not in overlaps:
                overlaps[names] = overlaps_of(
                    {name: Camera.of(input_frame) for name, input_frame in by_camera.items()}
                )
            views = self._views(by_camera, earlier_tops)
            labels = tracks.step({name: views[name] for name in names}, overlaps[names])
            for name, input_frame in by_camera.items():
                size = input_frame.frame.height, input_frame.frame.width
                yield Panoptic(*(resized_labels(image, size) for image in labels[name]))

    def _views(self, by_camera: dict[str, InputFrame], earlier_tops: dict[str, Tensor]) -> dict[str, View]:
        """Cameras of one size make a batch."""
        sizes = {
            name: at_width(input_frame.pixels.shape, self.width) for name, input_frame in by_camera.items()
        }
        views: dict[str, View] = {}
        for size in set(sizes.values()):
            names = [name for name in sizes if sizes[name] == size]
            with self.device.autocast():
                features = self.network.features(as_input([by_camera[n] for n in names], size, self.device))
                heads, tops = self.network(features), dict(zip(names, features[-1], strict=True))
                earlier = torch.stack([earlier_tops.get(name, tops[name]) for name in names])
                back = self.network.offsets_back(earlier, features)
            earlier_tops |= tops
            if not heads.centres.isfinite().all():
                raise RoadboardError("The model gives NaN or infinity. Its weights are unusable.")
            maps = (heads.classes.argmax(1).byte() + 1, heads.centres[:, 0], heads.offsets, back)
            views |= zip(names, map(View, *(each.cpu().numpy() for each in maps)), strict=True)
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
        {"Width": str(width), "Stitching": stitching, "Training": card.training},
        [weights.used],
        uses_video=True,
    )
