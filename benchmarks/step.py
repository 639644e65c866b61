"""STQ against Pillow and plain NumPy on the same files, in CPU time, and its peak memory on noise."""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import roadboard
from benchmarks.measuring import cpu_seconds, machine, peak_megabytes, per_item, ratio_of

HEIGHT, WIDTH = 375, 1242
THINGS, VOID = (11, 13), 255
_SEQUENCES = 3

_Int64s = NDArray[np.int64]


def read(path: Path) -> _Int64s:
    pixels = np.asarray(Image.open(path), np.int64)
    return pixels[..., 0] << 16 | pixels[..., 1] << 8 | pixels[..., 2]


def save(path: Path, panoptic: _Int64s) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.stack([panoptic >> 16, panoptic >> 8, panoptic], axis=-1).astype(np.uint8)).save(path)


def counts(values: _Int64s) -> dict[int, int]:
    return dict(zip(*(part.tolist() for part in np.unique(values, return_counts=True)), strict=True))


def numpy_stq(labels: Path, predictions: Path) -> float:
    confusion = np.zeros(256 * 256, np.int64)
    qualities: list[float] = []
    for folder in sorted(labels.iterdir()):
        true_areas, predicted_areas, shared = Counter[int](), Counter[int](), Counter[int]()
        for path in sorted(folder.iterdir()):
            true, predicted = read(path).ravel(), read(predictions / folder.name / path.name).ravel()
            confusion += np.bincount(true >> 16 << 8 | predicted >> 16, minlength=len(confusion))
            is_thing = np.isin(true >> 16, THINGS)
            is_crowd = is_thing & (true & 0xFFFF == 0)
            is_true, is_predicted = is_thing & ~is_crowd, np.isin(predicted >> 16, THINGS) & ~is_crowd
            true_areas.update(counts(true[is_true]))
            predicted_areas.update(counts(predicted[is_predicted]))
            shared.update(counts(true[is_true & is_predicted] << 24 | predicted[is_true & is_predicted]))
        sums = dict.fromkeys(true_areas, 0.0)
        for pair, area in shared.items():
            track, other = divmod(pair, 1 << 24)
            sums[track] += area**2 / (true_areas[track] + predicted_areas[other] - area) / true_areas[track]
        qualities += sums.values()
    matrix = confusion.reshape(256, 256)
    matrix[VOID] = 0
    unions = matrix.sum(axis=0) + matrix.sum(axis=1) - matrix.diagonal()
    return math.sqrt(np.mean(qualities) * np.mean(matrix.diagonal()[unions > 0] / unions[unions > 0]))


def made_up_scene(height: int, width: int, classes: Sequence[int], things: Sequence[int]) -> _Int64s:
    """Overlapping ellipses, with the class above 16 bits of id."""
    rng = np.random.default_rng(0)
    scene, (y, x) = np.zeros((height, width), np.int64), np.ogrid[:height, :width]
    for number, class_id in enumerate(rng.choice(classes, 120), start=1):
        top, left, down, across = rng.integers(5, (height, width, 70, 120))
        scene[((y - top) / down) ** 2 + ((x - left) / across) ** 2 < 1] = class_id << 16 | number * (
            class_id in things
        )
    return scene


def write_split(folder: Path, frames: int, still: Path | None) -> None:
    """A scene that slides past the camera. The prediction lags, and changes its ids halfway."""
    rng = np.random.default_rng(0)
    if still:
        scene = np.asarray(Image.fromarray(read(still).astype(np.int32)).resize((WIDTH, HEIGHT), 0), np.int64)
    else:
        scene = made_up_scene(HEIGHT, WIDTH, [*range(19), *THINGS * 4, VOID], THINGS)
    for number in range(frames):
        name, true = f"{number % _SEQUENCES:04}/{number:06}.png", np.roll(scene, 7 * number, axis=1)
        predicted = np.roll(true, (1, 3), axis=(0, 1))
        save(folder / "labels" / name, true)
        save(
            folder / "mine" / name,
            predicted + 300 * (2 * number // frames) * np.isin(predicted >> 16, THINGS),
        )
        save(
            folder / "noise" / name,
            rng.choice(THINGS, true.shape) << 16 | rng.integers(0, 32_000, true.shape),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=90, help="of KITTI's size (default 90)")
    parser.add_argument("--still", type=Path, help="a label file to use in place of a made-up scene")
    parser.add_argument("--rounds", type=int, default=3, help="medians are over this many (default 3)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        labels, mine, noise, truth = (Path(name, part) for part in ("labels", "mine", "noise", "truth"))
        write_split(Path(name), arguments.frames, arguments.still)
        stq = roadboard.score(roadboard.import_labels("step", labels, truth), mine).metrics["stq"]
        print(f"{machine()}; {arguments.frames} frames; STQ {stq}, and by NumPy {numpy_stq(labels, mine)}")
        plain, importing, scoring, noisy = [], [], [], []
        for _ in range(arguments.rounds):
            plain.append(cpu_seconds(lambda: numpy_stq(labels, mine)))
            importing.append(cpu_seconds(lambda: roadboard.import_labels("step", labels, truth, jobs=1)))
            scoring.append(cpu_seconds(lambda: roadboard.score(truth, mine, jobs=1)))
            noisy.append(cpu_seconds(lambda: roadboard.score(truth, noise, jobs=1)))
        both = [a + b for a, b in zip(importing, scoring, strict=True)]
        print(f"Pillow and NumPy      {per_item(plain, arguments.frames)}")
        for label, seconds in (("Scoring", scoring), ("Import and scoring", both), ("Scoring noise", noisy)):
            print(
                f"{label:21} {per_item(seconds, arguments.frames)}, {ratio_of(plain, seconds)} NumPy's speed"
            )
        for label, submission in (("Peak memory", mine), ("Peak memory on noise", noise)):
            print(f"{label:21} {peak_megabytes('score', truth, submission):7.0f} MB")


if __name__ == "__main__":
    main()
