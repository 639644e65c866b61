"""Smoke tests of the obstacle models on real encoders and real frames, with an organizer's commands.

Each trains on the clip's first frames without its people, who are then the obstacles in the later ones.
"""

import argparse
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np

from roadboard.model_catalog import MODELS
from tests.support.command import COMMAND
from tests.support.processes import Installation
from tests.support.requirements import SHARED

ROAD, PEDESTRIAN, BICYCLIST, UNLABELLED = 3, 9, 10, 11
TRAINING_FRAMES = 20
BACKGROUNDS = {"road": [ROAD], "scene": list(range(PEDESTRIAN))}
"""The benchmarks count only the road. Against all known classes, mere not-road is not enough."""

_HIERA, _SWIN = "--encoder=facebook/sam2.1-hiera-tiny", "--encoder=microsoft/swin-tiny-patch4-window7-224"
_SMALL = ["--width=256", "--batch-size=1"]
TRAININGS = {
    "cc-sam2": [_HIERA],
    "hm2f-video": [_HIERA, *_SMALL, "--steps=400"],
    "mask2former": [_SWIN, *_SMALL, "--steps=400"],
    "m2f-video": ["--init={weights}/mask2former", *_SMALL, "--steps=100"],
    "dvis": ["--init={weights}/mask2former", *_SMALL, "--steps=50", "--clip-length=3"],
}


def lay_out(camvid: Path, folder: Path) -> None:
    for number, label in enumerate(sorted((camvid / "labels").iterdir())):
        part = "train" if number < TRAINING_FRAMES else "test"
        for kind in ("images", "labels"):
            (folder / part / kind / "clip").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(camvid / kind / label.name, folder / part / kind / "clip" / label.name)
        classes = imagecodecs.png_decode(label.read_bytes())
        for split, background in BACKGROUNDS.items() if part == "test" else ():
            mask = np.select(
                [np.isin(classes, [PEDESTRIAN, BICYCLIST]), np.isin(classes, background)], [1, 0], 255
            )
            (folder / split / "clip").mkdir(parents=True, exist_ok=True)
            (folder / split / "clip" / label.name).write_bytes(imagecodecs.png_encode(mask.astype(np.uint8)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camvid", type=Path, default=SHARED / "data/camvid")
    parser.add_argument("--weights", type=Path, required=True, help="It keeps a folder for each training.")
    parser.add_argument("--only", nargs="+", choices=TRAININGS, default=list(TRAININGS))
    parser.add_argument("--seed", type=int, default=0, help="Of the trainings. Each needs its own --weights.")
    arguments = parser.parse_args()
    weights = arguments.weights.resolve()
    with TemporaryDirectory() as name, closing(Installation(folder := Path(name))) as site:

        def roadboard(*words: object) -> None:
            print("$ roadboard", *words, flush=True)
            subprocess.run([COMMAND, *map(str, words)], env=site.env, cwd=folder, check=True)

        site.prints_logs = False
        lay_out(arguments.camvid, folder)
        classes = ["--classes=9", *(f"--ignore={value}" for value in (PEDESTRIAN, BICYCLIST, UNLABELLED))]
        for training in arguments.only:
            if not (weights / training / "model.safetensors").exists():
                options = [option.format(weights=weights) for option in TRAININGS[training]]
                options.append(f"--seed={arguments.seed}")
                roadboard(
                    "models", "train", training, "train", "--out", weights / training, *options, *classes
                )
        challenge = 'slug = "camvid"\ntitle = "CamVid"\n'
        for split in BACKGROUNDS:
            roadboard("import", "masks", split, "--video", "--images=test/images", f"--out=prepared/{split}")
            challenge += f'[splits.{split}]\ntruth = "prepared/{split}"\n'
        (folder / "challenge.toml").write_text(challenge)
        roadboard("admin", "apply", "challenge.toml")
        site.serve()
        for split in BACKGROUNDS:
            roadboard("models", "run", "random", f"camvid/{split}", "--queue", "--wait")
            for model in MODELS.values():
                if model.trained_by in arguments.only:
                    own = f"--weights={weights / model.trained_by}"
                    roadboard("models", "run", model.name, f"camvid/{split}", "--queue", "--wait", own)
        for entry in site.visitor.board("/api/v1/challenges/camvid/splits/road"):
            print(entry["rank"], entry["method"], entry["baseline"])


if __name__ == "__main__":
    main()
