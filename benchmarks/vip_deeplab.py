"""ViP-DeepLab on real Waymo data: its post-processing on ideal outputs, and overfitting one frame."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

import roadboard
from roadboard.dataset.images import Images
from roadboard.dataset.truth import Truth
from roadboard_models.devices import Device
from roadboard_models.inference import write_predictions
from roadboard_models.registry import ModelContext
from roadboard_models.training.plans import plan_for
from roadboard_models.training.recipes import recipe_for
from roadboard_models.vip_deeplab.inference import PanoramicPanoptic
from tests.support.command import COMMAND
from tests.support.ideal_tracks import judge, links
from tests.support.requirements import SHARED

WAYMO = SHARED / "data/waymo"
FRAME = WAYMO / "pvps_data_one_frame.tfrecord"


def post_processing(frame: Truth, folder: Path) -> None:
    clips = roadboard.import_labels("waymo", WAYMO.glob("*.parquet"), folder / "clips")
    for name, truth, stitches in (("frame", frame, False), ("frame", frame, True), ("clips", clips, False)):
        metrics, sightings = judge(truth, stitches)
        over_time, across, merges = links(sightings)
        print(f"The {name}, {'with' if stitches else 'without'} stitching: {metrics}")
        print(f"  Ids held over {sum(over_time)} of {len(over_time)} steps in time, and", end=" ")
        print(f"{sum(across)} of {len(across)} between cameras. False merges: {merges}")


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


if __name__ == "__main__":
    main()
