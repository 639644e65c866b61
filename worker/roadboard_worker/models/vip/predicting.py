"""Runs ViP-DeepLab over a context, one moment of all cameras at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from roadboard.errors import RoadboardError
from roadboard.model_catalog import RunSettings
from roadboard_worker.models.devices import Device
from roadboard_worker.models.inputs import as_input, at_width, resized_labels
from roadboard_worker.models.interface import Loaded, Panoptic, Shot
from roadboard_worker.models.loading import Surroundings
from roadboard_worker.models.vip.network import VipDeepLab
from roadboard_worker.models.vip.panorama import RADIUS_METRES, Camera, Overlap, overlaps_of
from roadboard_worker.models.vip.tracks import LEAST_STITCHING_IOU, Tracks, View


@dataclass(frozen=True)
class PanoramicPanoptic:
    network: VipDeepLab
    width: int
    device: Device

    def predict(self, shots: Iterator[Shot]) -> Iterator[Panoptic]:
        tracks = Tracks()
        earlier_tops: dict[str, Tensor] = {}
        overlaps: dict[tuple[str, ...], list[Overlap]] = {}
        for _, moment in groupby(shots, lambda shot: shot.frame.name.partition(",")[0]):
            by_camera = {shot.frame.name.partition(",")[2]: shot for shot in moment}
            if (names := tuple(by_camera)) not in overlaps:
                overlaps[names] = overlaps_of({name: Camera.of(shot) for name, shot in by_camera.items()})
            views = self._views(by_camera, earlier_tops)
            labels = tracks.step({name: views[name] for name in names}, overlaps[names])
            for name, shot in by_camera.items():
                size = shot.frame.height, shot.frame.width
                yield Panoptic(*(resized_labels(image, size) for image in labels[name]))

    def _views(self, by_camera: dict[str, Shot], earlier_tops: dict[str, Tensor]) -> dict[str, View]:
        """Cameras of one size make a batch."""
        sizes = {name: at_width(shot.pixels.shape, self.width) for name, shot in by_camera.items()}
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


def load(settings: RunSettings, surroundings: Surroundings) -> Loaded:
    weights, device = surroundings.weights(settings.weights_source), surroundings.device
    card = weights.require_card("vip-deeplab", "vip-deeplab")
    network = weights.load_into(VipDeepLab(card.architecture)).to(device.place).eval()
    assert card.width is not None
    width = settings.width or card.width
    stitching = f"IoU above {LEAST_STITCHING_IOU}, on a sphere of {RADIUS_METRES:g} m"
    return Loaded(
        PanoramicPanoptic(network, width, device),
        {"Width": str(width), "Stitching": stitching, "Training": card.training},
        [weights.used],
        uses_video=True,
    )
