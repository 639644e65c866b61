"""ViP-DeepLab on real Waymo data: its post-processing on ideal outputs, and overfitting one frame."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import avg_pool2d

import roadboard
from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard.tracks.panoptic.classes import CLASS_COUNT, CLASS_NAMES, THINGS
from roadboard_models.devices import Device
from roadboard_models.inference import write_predictions
from roadboard_models.interface import InputFrame
from roadboard_models.preprocessing import as_input, at_width, enlarged, resized_labels
from roadboard_models.registry import ModelContext
from roadboard_models.training.labels import IGNORED
from roadboard_models.training.plans import plan_for
from roadboard_models.training.recipes import recipe_for
from roadboard_models.training.waymo_dataset import panoptic_labels
from roadboard_models.vip_deeplab.inference import PanoramicPanoptic
from roadboard_models.vip_deeplab.network import VipDeepLab
from roadboard_models.vip_deeplab.panorama import Camera, overlaps_of
from roadboard_models.vip_deeplab.targets import centre_spread, targets_of
from roadboard_models.vip_deeplab.tracking import Tracks, View
from tests.support.command import COMMAND
from tests.support.ideal_tracks import ideal_classes, judge, links
from tests.support.requirements import SHARED

WAYMO = SHARED / "data/waymo"
FRAME = WAYMO / "pvps_data_one_frame.tfrecord"
_STATIC = CLASS_NAMES.index("static")


def moment_of(frame: Truth, width: int) -> tuple[dict[str, InputFrame], dict[str, NDArray[Any]]]:
    """Each camera's image, and its labels at the network's size."""
    images, moment, labels = Images(frame.path), {}, {}
    for number, each in enumerate(frame.frames):
        camera, own = each.name.partition(",")[2], panoptic_labels(frame, number)
        moment[camera] = InputFrame(each, images.pixels(each), images.calibration(each))
        labels[camera] = resized_labels(own, at_width(own.shape, width))
    return moment, labels


def post_processing(frame: Truth, folder: Path) -> None:
    clips = roadboard.import_labels("waymo", WAYMO.glob("*.parquet"), folder / "clips")
    for name, truth, stitches in (("frame", frame, False), ("frame", frame, True), ("clips", clips, False)):
        metrics, sightings = judge(truth, stitches)
        over_time, across, merges = links(sightings)
        print(f"The {name}, {'with' if stitches else 'without'} stitching: {metrics}")
        print(f"  Ids held over {sum(over_time)} of {len(over_time)} steps in time, and", end=" ")
        print(f"{sum(across)} of {len(across)} between cameras. False merges: {merges}")


def scored(frame: Truth, moment: dict[str, InputFrame], views: dict[str, View], out: Path) -> str:
    overlaps = overlaps_of({name: Camera.of(input_frame) for name, input_frame in moment.items()})
    with roadboard.PanopticWriter(out) as writer:
        for camera, labels in Tracks().step(views, overlaps).items():
            own = moment[camera].frame
            images = (resized_labels(image, (own.height, own.width)) for image in labels)
            writer.add(own.sequence, int(own.name.partition(",")[0]), camera, *images)
    result = roadboard.score(frame, out)
    confusion = result.statistics["confusion"].sum(axis=0)
    invented = np.count_nonzero((confusion.sum(axis=0) > 0) & (confusion.sum(axis=1) == 0))
    figures = ", ".join(f"{name} {100 * (value or 0):.1f}" for name, value in result.metrics.items())
    return f"{figures}; {invented} classes predicted that the frame lacks"


def ideal_view(labels: NDArray[Any], width: int) -> View:
    targets = targets_of(labels, centre_spread(width))
    # A network must name a class for unlabelled pixels too.
    return View(np.where(labels == IGNORED, _STATIC, ideal_classes(labels)), *targets[:2], None)


def at_stride(view: View) -> View:
    """Averaged over blocks of 4 by 4 pixels, which is the size of the network's maps."""

    def averaged(maps: NDArray[Any]) -> torch.Tensor:
        return avg_pool2d(torch.from_numpy(maps).float(), 4)

    shares = averaged(view.classes == np.arange(CLASS_COUNT)[:, None, None])
    classes, heatmap = (enlarged(maps, view.classes.shape) for maps in (shares, averaged(view.heatmap[None])))
    offsets = averaged(view.offsets) / shares[list(THINGS)].sum(0).clamp(min=1e-6)
    return View(classes.max(0).indices.numpy(), heatmap[0].numpy(), offsets.numpy(), None)


def what_the_size_allows(frame: Truth, out: Path, width: int) -> None:
    moment, labels = moment_of(frame, width)
    views = {camera: ideal_view(own, width) for camera, own in labels.items()}
    print(f"Ideal at width {width}:", scored(frame, moment, views, out))
    views = {camera: at_stride(view) for camera, view in views.items()}
    print("  and at the network's stride:", scored(frame, moment, views, out))


@torch.inference_mode()
def what_each_head_loses(frame: Truth, out: Path, network: VipDeepLab, width: int) -> None:
    (moment, labels), device = moment_of(frame, width), Device.named("cpu")
    learnt, ideal = {}, {camera: ideal_view(own, width) for camera, own in labels.items()}
    for camera, own in labels.items():
        heads = network(network.features(as_input([moment[camera]], own.shape, device)))
        classes, centres, offsets = (each[0].numpy() for each in heads)
        learnt[camera] = View(classes.argmax(0) + 1, centres[0], offsets, None)
    for parts in ((), ("classes",), ("heatmap",), ("offsets",), ("heatmap", "offsets")):
        views = {
            camera: view._replace(**{part: getattr(ideal[camera], part) for part in parts})
            for camera, view in learnt.items()
        }
        print(f"Learnt, with ideal {' and '.join(parts) or 'nothing'}:", scored(frame, moment, views, out))


def overfit(frame: Truth, folder: Path, weights: Path, width: int, steps: int) -> None:
    images, out, device = Images(frame.path), folder / "predictions", Device.named(None)
    torch.manual_seed(0)
    # The command refuses untrained weights, so this goes around it.
    network = plan_for(recipe_for("vip-deeplab"), ModelContext(device)).network.to(device.place).eval()
    write_predictions(
        PanoramicPanoptic(network, width, device), images, images.frames, out, roadboard.SubmissionInfo()
    )
    print("Before:", roadboard.score(frame, out).metrics, flush=True)
    if not (weights / "model.safetensors").exists():
        options = [f"--width={width}", f"--steps={steps}", "--batch-size=1", "--learning-rate=5e-4"]
        subprocess.run(
            [COMMAND, "models", "train", "vip-deeplab", FRAME, "--out", weights, *options], check=True
        )
    subprocess.run(
        [COMMAND, "models", "run", "vip-deeplab", frame.path, "--weights", weights, "--out", out], check=True
    )
    print("After:", roadboard.score(frame, out).metrics)
    ModelContext(device).weights(str(weights)).load_into(network)
    what_each_head_loses(frame, out, network.cpu(), width)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, help="Overfit too. It trains here unless this has weights.")
    parser.add_argument("--width", type=int, default=480)
    parser.add_argument("--steps", type=int, default=500)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        frame = roadboard.import_labels("waymo", FRAME, Path(name, "frame"), images=FRAME)
        if arguments.weights:
            overfit(frame, Path(name), arguments.weights, arguments.width, arguments.steps)
        else:
            post_processing(frame, Path(name))
            what_the_size_allows(frame, Path(name, "predictions"), arguments.width)


if __name__ == "__main__":
    main()
