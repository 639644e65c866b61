"""A smoke test of CC-SAM2 on real SAM 2 features and real frames, with an organizer's commands.

It trains on the clip's first frames without its people, who are then the obstacles in the later ones.
"""

import argparse
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np

from tests.support.processes import COMMAND, Installation
from tests.support.requirements import SHARED

ROAD, PEDESTRIAN, BICYCLIST, UNLABELLED = 3, 9, 10, 11
TRAINING_FRAMES = 20
BACKGROUNDS = {"road": [ROAD], "scene": list(range(PEDESTRIAN))}
"""The benchmarks count only the road. Against all known classes, mere not-road is not enough."""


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
    parser.add_argument("--weights", type=Path, required=True, help="Trained here unless it has weights.")
    arguments = parser.parse_args()
    weights = arguments.weights.resolve()
    with TemporaryDirectory() as name, closing(Installation(folder := Path(name))) as site:

        def roadboard(*words: object) -> None:
            print("$ roadboard", *words, flush=True)
            subprocess.run([COMMAND, *map(str, words)], env=site.env, cwd=folder, check=True)

        site.prints_logs = False
        lay_out(arguments.camvid, folder)
        if not (weights / "model.safetensors").exists():
            left_out = [f"--ignore={value}" for value in (PEDESTRIAN, BICYCLIST, UNLABELLED)]
            encoder = "--encoder=facebook/sam2.1-hiera-tiny"
            roadboard(
                "models", "train", "cc-sam2", "train", "--out", weights, encoder, "--classes=9", *left_out
            )
        challenge = 'slug = "camvid"\ntitle = "CamVid"\n'
        for split in BACKGROUNDS:
            roadboard("import", "masks", split, "--images", "test/images", "--out", f"prepared/{split}")
            challenge += f'[splits.{split}]\ntruth = "prepared/{split}"\n'
        (folder / "challenge.toml").write_text(challenge)
        roadboard("admin", "apply", "challenge.toml")
        site.serve()
        for split in BACKGROUNDS:
            roadboard("models", "run", "random", f"camvid/{split}", "--queue", "--wait")
            roadboard(
                "models", "run", "cc-sam2", f"camvid/{split}", "--queue", "--wait", "--weights", weights
            )
        for entry in site.visitor.board("/api/v1/challenges/camvid/splits/road"):
            print(entry["rank"], entry["method"], entry["baseline"])


if __name__ == "__main__":
    main()
