"""Trains the obstacle models on CamVid, which has no obstacles, and scores them on RoadObstacle21.

All of it goes through the `roadboard` command, at sizes that one CPU core can manage.
"""

import argparse
import shutil
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation

from roadboard.model_catalog import MODELS
from roadboard_models.weights import TENSORS
from tests.support.command import COMMAND

CLASSES, UNLABELLED = 11, 11
HIERA = "facebook/sam2.1-hiera-tiny"
SMALL_START = "small-mask2former"


class Training(NamedTuple):
    every: int
    """It sees every nth of CamVid's training frames."""
    options: str


TRAININGS = {
    "cc-sam2": Training(6, f"--encoder {HIERA} --steps 600"),
    "mask2former": Training(
        1,
        f"--init {SMALL_START} --encoder microsoft/swin-tiny-patch4-window7-224 --freeze-encoder "
        "--width 480 --crop 256 256 --batch-size 2 --steps 800 --learning-rate 4e-4",
    ),
}
RUNS = {
    "random": "",
    "cc-sam2": "",
    **{name: "--width 768" for name, model in MODELS.items() if model.trained_by == "mask2former"},
    "zs-sam2": f"--weights {HIERA} --classifier google/siglip-base-patch16-224 --points 8",
}


def lay_out(camvid: Path, every: int, folder: Path) -> None:
    """As a folder of clips. A frame's name starts with its drive's."""
    for label in sorted((camvid / "trainannot").glob("*.png"))[::every]:
        for kind, source in (("images", camvid / "train" / label.name), ("labels", label)):
            clip = folder / kind / label.name.partition("_")[0]
            clip.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, clip / label.name)


def save_small_start(seed: int, folder: Path) -> None:
    """Random weights, which `--init` takes the decoders' sizes from. `--encoder` replaces the rest."""
    torch.manual_seed(seed)
    config: Any = Mask2FormerConfig(
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim"], 128),
        encoder_feedforward_dim=256,
        dim_feedforward=512,
        encoder_layers=2,
        decoder_layers=4,
        num_attention_heads=4,
        num_queries=32,
        train_num_points=2048,
        num_labels=CLASSES,
    )
    Mask2FormerForUniversalSegmentation(config).save_pretrained(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path, help="SegNet's 11-class copy, with `train` and `trainannot`.")
    parser.add_argument("obstacles", type=Path, help="RoadObstacle21, with `images` and `labels_masks`.")
    parser.add_argument("--out", type=Path, required=True, help="Keeps the results, and resumes from them.")
    parser.add_argument("--format", choices=["smiyc-obstacle", "masks"], default="smiyc-obstacle")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--seed", type=int, default=0, help="Of the trainings.")
    parser.add_argument("--device", default="cpu-bf16")
    arguments = parser.parse_args()
    folder = arguments.out.resolve() / f"seed-{arguments.seed}"
    folder.mkdir(parents=True, exist_ok=True)

    def roadboard(line: str, *paths: str, stdout: int | None = None) -> bytes:
        print("$ roadboard", line, *paths, flush=True)
        return subprocess.run([COMMAND, *line.split(), *paths], cwd=folder, check=True, stdout=stdout).stdout

    def train(model: str) -> None:
        every, options = TRAININGS[model]
        lay_out(arguments.camvid, every, folder / f"camvid-{every}")
        if SMALL_START in options:
            save_small_start(arguments.seed, folder / SMALL_START)
        roadboard(
            f"models train {model} camvid-{every} --out {model} {options} --classes {CLASSES} "
            f"--ignore {UNLABELLED} --seed {arguments.seed} --device {arguments.device}"
        )

    obstacles = arguments.obstacles.resolve()
    roadboard(
        f"import {arguments.format} --stills --out truth",
        str(obstacles / "labels_masks"),
        f"--images={obstacles / 'images'}",
    )
    for name in arguments.only:
        if (folder / f"{name}.json").exists():
            continue
        options = f"{RUNS[name]} --device {arguments.device}"
        if trained_by := MODELS[name].trained_by:
            if not (folder / trained_by / TENSORS).exists():
                train(trained_by)
            options += f" --weights {trained_by}"
        roadboard(f"models run {name} truth --out {name}.binproto {options}")
        result = roadboard(f"score truth {name}.binproto --json", stdout=subprocess.PIPE)
        (folder / f"{name}.json").write_bytes(result)
    roadboard("table --intervals", *(f"{name}.json" for name in arguments.only))


if __name__ == "__main__":
    main()
