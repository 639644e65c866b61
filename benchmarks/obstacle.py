"""All obstacle metrics against scikit-learn's average_precision_score alone, and the peak memory."""

import argparse
import random
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

import roadboard
from benchmarks.measuring import machine, on_cores, peak_megabytes, per_item, ratio_of, seconds_for
from roadboard.tracks.obstacle.records import ROAD, Labels


def pooled_pixels(
    truth: roadboard.Truth, folder: Path, most: int
) -> tuple[NDArray[Any], NDArray[Any], float]:
    """Labels and scores of frames from all over the split, and how many times their pixels the split has."""
    count = min(most, len(truth.frames))
    chosen = {number * len(truth.frames) // count for number in range(count)}
    all_labels, all_scores, pixels = [], [], 0
    with truth.reader() as reader:
        for number, frame in enumerate(truth.frames):
            runs = Labels.from_bytes(reader.read(number))
            pixels += sum(runs.pixel_counts())
            if number in chosen:
                scores = np.load(folder / frame.sequence / f"{frame.name}.npy").ravel()
                all_scores += [scores[start:end] for start, end in zip(runs.starts, runs.ends, strict=True)]
                all_labels.append(np.repeat(runs.components != ROAD, runs.ends - runs.starts))
    labels = np.concatenate(all_labels)
    return labels, np.concatenate(all_scores), pixels / len(labels)


def _maps(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/*.npy"))


def as_shuffled_tar_gz(folder: Path, out: Path) -> None:
    paths = _maps(folder)
    with tarfile.open(out, "w:gz", compresslevel=1) as archive:
        for path in random.Random(0).sample(paths, len(paths)):
            archive.add(path, path.relative_to(folder))


def as_zip(folder: Path, out: Path) -> None:
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in _maps(folder):
            archive.write(path, path.relative_to(folder))


def as_gzip_hdf5(folder: Path, out: Path) -> None:
    for path in _maps(folder):
        (out / path.parent.name).mkdir(parents=True, exist_ok=True)
        with h5py.File(out / path.parent.name / f"{path.stem}.hdf5", "w") as file:
            file.create_dataset("value", data=np.load(path), compression="gzip")


FORMS: dict[str, Callable[[Path, Path], object]] = {
    "shuffled tar.gz": as_shuffled_tar_gz,
    "zip": as_zip,
    "gzip HDF5": as_gzip_hdf5,
    "packed": roadboard.pack,
    "packed, 8-bit": lambda folder, out: roadboard.pack(folder, out, eight_bit=True),
}


def _megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6


def compare(truth: Path, submissions: dict[str, Path], rounds: int, baseline_frames: int) -> None:
    frames = roadboard.score(truth, submissions[".npy folder"]).frames  # Start-up.
    labels, scores, scale = pooled_pixels(
        roadboard.open_truth(truth), submissions[".npy folder"], baseline_frames
    )
    baseline: list[float] = []
    ours: dict[str, list[float]] = {name: [] for name in submissions}
    with on_cores(1):
        for _ in range(rounds):
            baseline.append(scale * seconds_for(average_precision_score, labels, scores))
            for name, path in submissions.items():
                ours[name].append(seconds_for(roadboard.score, truth, path, jobs=1))
    print(f"{machine()}; {frames:,} frames of {scores.dtype}; one core, but 4 threads for the peak")
    print(f"{'average_precision_score':24}{per_item(baseline, frames)}")
    for name, path in submissions.items():
        sizes = f"{_megabytes(path):,.0f} MB; peak {peak_megabytes('score', truth, path, '--jobs', 4):.0f} MB"
        print(f"{name:24}{per_item(ours[name], frames)}, {ratio_of(baseline, ours[name])}; {sizes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path, help="a folder written by `roadboard import`")
    parser.add_argument("folder", type=Path, help="score maps named SEQUENCE/FRAME.npy")
    parser.add_argument("--forms", action="store_true", help="also as archives, gzip HDF5 and packed files")
    parser.add_argument("--rounds", type=int, default=3, help="medians are over this many (default 3)")
    parser.add_argument("--baseline-frames", type=int, default=10, help="scikit-learn gets at most this many")
    arguments = parser.parse_args()
    submissions = {".npy folder": arguments.folder}
    with TemporaryDirectory() as scratch:
        for name, convert in FORMS.items() if arguments.forms else ():
            submissions[name] = Path(scratch, name)
            convert(arguments.folder, submissions[name])
        compare(arguments.truth, submissions, arguments.rounds, arguments.baseline_frames)


if __name__ == "__main__":
    main()
