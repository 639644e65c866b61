"""Writing score maps against `numpy.savez_compressed`, and scoring a packed file against a folder of .npy.

All times are CPU seconds for one frame on one thread, with system time.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import ndimage

import roadboard
from benchmarks.measuring import machine

_SIZE = 1024, 2048
_ROUNDS = 5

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


def time_writing(data: Path | None = None) -> dict[str, float]:
    """Of float32 maps. `add` and `pack` against `savez_compressed`, and the bytes of a frame from each."""
    maps = [scores for scores, _ in stills(data)]
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        _save(work / "maps", maps, np.float32)

        def add() -> None:
            with roadboard.ObstacleWriter(work / "added") as writer:
                for number, scores in enumerate(maps):
                    writer.add("clip", str(number), scores)

        def save_compressed() -> None:
            for number, scores in enumerate(maps):
                np.savez_compressed(work / f"{number}.npz", scores)

        totals = _in_turns(add=add, pack=lambda: roadboard.pack(work / "maps", work / "packed", jobs=1))
        totals["savez_compressed"] = _cpu_seconds(save_compressed)
        totals["packed_bytes"] = (work / "packed").stat().st_size
        totals["savez_compressed_bytes"] = sum(path.stat().st_size for path in work.glob("*.npz"))
    return {name: total / len(maps) for name, total in totals.items()}


def time_scoring(data: Path | None = None, repeats: int = 4) -> dict[str, float]:
    """Of float16 maps, `packed` against `npy`."""
    frames = stills(data) * repeats
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        _save(work / "maps", [scores for scores, _ in frames], np.float16)
        (work / "labels/clip").mkdir(parents=True)
        for number, (_, labels) in enumerate(frames):
            (work / f"labels/clip/{number}.png").write_bytes(imagecodecs.png_encode(labels, level=1))
        truth = roadboard.import_labels("masks", work / "labels", work / "truth", stills=False)
        roadboard.pack(work / "maps", work / "packed")
        totals = _in_turns(
            packed=lambda: roadboard.score(truth, work / "packed", jobs=1),
            npy=lambda: roadboard.score(truth, work / "maps", jobs=1),
        )
    return {name: total / len(frames) for name, total in totals.items()}


def _save(folder: Path, maps: list[NDArray[Any]], dtype: DTypeLike) -> None:
    (folder / "clip").mkdir(parents=True)
    for number, scores in enumerate(maps):
        np.save(folder / f"clip/{number}.npy", scores.astype(dtype))


def _cpu_seconds(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def _in_turns(**actions: Callable[[], object]) -> dict[str, float]:
    """Medians, after a round that loads the kernels."""
    rounds = [{name: _cpu_seconds(action) for name, action in actions.items()} for _ in range(1 + _ROUNDS)]
    return {name: median(each[name] for each in rounds[1:]) for name in actions}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="A folder with fishyscapes/scores and /labels.")
    data = parser.parse_args().data
    print(machine())
    writing, scoring = time_writing(data), time_scoring(data)
    baseline = writing["savez_compressed"]
    print(f"savez_compressed: {1000 * baseline:.0f} ms, {writing['savez_compressed_bytes'] / 1e6:.2f} MB")
    for name in ("add", "pack"):
        speed, size = baseline / writing[name], writing["packed_bytes"] / 1e6
        print(f"{name}: {1000 * writing[name]:.1f} ms, {speed:.1f}x as fast, {size:.2f} MB")
    packed, npy = scoring["packed"], scoring["npy"]
    print(f"Scoring float16: {1000 * packed:.2f} ms packed, {1000 * npy:.2f} ms as .npy, {packed / npy:.2f}x")


if __name__ == "__main__":
    main()
