"""Score maps and labels of 2048 by 1024 pixels for the obstacle benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import ndimage

import roadboard

_SIZE = 1024, 2048

Still = tuple[NDArray[np.float32], NDArray[np.uint8]]
"""Scores and labels."""


def stills(data: Path | None) -> list[Still]:
    """A network's maps from `data/fishyscapes`, or made-up ones, enlarged bilinearly to their labels."""
    if data is None:
        labels = np.zeros(_SIZE, np.uint8)
        labels[:200], labels[600:640, 1000:1060] = 255, 1
        noise = np.random.default_rng(0).normal(size=(10, 256, 512)).astype(np.float32)
        small = [(np.exp(4 * ndimage.gaussian_filter(each, 2)), labels) for each in noise]
    else:
        small = [
            (np.load(path), imagecodecs.imread(data / "fishyscapes/labels" / f"{path.stem}.png"))
            for path in sorted(data.glob("fishyscapes/scores/*.npy"))
        ]
    return [
        (
            ndimage.zoom(scores, np.divide(_SIZE, scores.shape), order=1, mode="nearest", grid_mode=True),
            labels,
        )
        for scores, labels in small
    ]


def varied(frames: Sequence[Still], number: int) -> Still:
    """One of the frames in turn, with other scores each time. Repeated scores would be quicker to count."""
    scores, labels = frames[number % len(frames)]
    return scores * np.float32(1 + 1e-3 * (number // len(frames))), labels


def save_maps(folder: Path, frames: Sequence[Still], dtype: DTypeLike, count: int = 0) -> Path:
    (folder / "clip").mkdir(parents=True)
    for number in range(count or len(frames)):
        np.save(folder / f"clip/{number}.npy", varied(frames, number)[0].astype(dtype))
    return folder


def prepare(work: Path, frames: Sequence[Still], count: int = 0, stills: bool = False) -> roadboard.Truth:
    (work / "labels/clip").mkdir(parents=True)
    pngs = [imagecodecs.png_encode(labels, level=1) for _, labels in frames]
    for number in range(count or len(frames)):
        (work / f"labels/clip/{number}.png").write_bytes(pngs[number % len(pngs)])
    return roadboard.import_labels("masks", work / "labels", work / "truth", stills=stills)
