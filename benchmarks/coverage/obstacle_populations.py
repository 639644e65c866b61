"""Populations of obstacle sequences, each with the score maps of two methods."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard.metrics import jackknife
from roadboard.submission.reader import Receipt
from roadboard.tracks.obstacle import metrics
from roadboard.tracks.obstacle.component_metrics import measure_components
from roadboard.tracks.obstacle.mask_runs import mask_runs
from roadboard.tracks.obstacle.min_sizes import MinSizes
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.threshold_choice import MASK_STATISTICS, sides_of, slopes_name
from roadboard.tracks.obstacle.video_consistency import Streaks
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result, Statistics

SIDE, WINDOW, LEVELS = 48, 3, 256
SCORES = (160 - np.arange(LEVELS, dtype=np.float32)) / 64
"""The maps hold only these, so that every threshold's statistics can be worked out once."""


@dataclass(frozen=True)
class Scene:
    frames: int
    sides: NDArray[Any]
    """Of its obstacles, which are squares."""
    noise: float
    misses: float
    """The share of frames in which a method sees no obstacle."""


def mixed(rng: np.random.Generator) -> Scene:
    """Sequences of one length, a few of them much harder than the rest."""
    return Scene(
        8, rng.integers(8, 15, rng.integers(1, 4)), 0.15 + 0.6 * rng.beta(1.2, 4), 0.3 * rng.beta(1, 5)
    )


def uneven(rng: np.random.Generator) -> Scene:
    """Lengths and obstacle sizes with long tails, and no obstacle in three sequences of ten."""
    sides = rng.lognormal(2.3, 0.35, rng.integers(1, 4) * (rng.random() > 0.3)).clip(5, 30).astype(int)
    return Scene(WINDOW + int(rng.lognormal(1, 0.9)), sides, rng.uniform(0.2, 0.5), rng.uniform(0, 0.2))


def strong(rng: np.random.Generator) -> Scene:
    """Methods near the ceiling, which do much worse on one sequence in ten."""
    is_hard = rng.random() < 0.1
    noise = rng.uniform(0.35, 0.5) if is_hard else rng.uniform(0.15, 0.3)
    return Scene(6, rng.integers(9, 15, 2), noise, 0.2 if is_hard else 0.01)


def stills(rng: np.random.Generator) -> Scene:
    """Single images, with obstacles of many sizes."""
    return Scene(1, rng.integers(7, 20, rng.integers(1, 4)), rng.uniform(0.2, 0.6), 0.03)


def dim(rng: np.random.Generator) -> Scene:
    """Day and night in equal parts."""
    noise = rng.uniform(0.5, 0.8) if rng.random() < 0.5 else rng.uniform(0.2, 0.3)
    return Scene(
        int(rng.integers(3, 7)), rng.integers(8, 24, rng.integers(1, 3)), noise, rng.choice([0, 0.15])
    )


SHAPES: dict[str, Callable[[np.random.Generator], Scene]] = {
    shape.__name__: shape for shape in (mixed, uneven, strong, stills, dim)
}


class ObstaclePopulation:
    """A split's statistics are looked up, where the scorer would measure them."""

    def __init__(self, shape: str, size: int, folder: Path) -> None:
        rng = np.random.default_rng(0)
        self.weights = {"pixel": 1.0, "component": 2.0}
        self.scenes = [SHAPES[shape](rng) for _ in range(size)]
        are_stills = all(scene.frames == 1 for scene in self.scenes)
        self.settings: dict[str, Any] = {"threshold": None}
        self.settings |= {"stills": True} if are_stills else {"window": WINDOW}
        self.labels = [_label(scene, rng) for scene in self.scenes]
        self.codes = [
            [_codes(scene, label, skill, rng) for scene, label in zip(self.scenes, self.labels, strict=True)]
            for skill in (1.0, 1.15)
        ]
        """For each method and sequence, its frames' places in `SCORES`."""
        pixels = [
            np.array(
                [
                    [np.bincount(own[:, label == kind].ravel(), minlength=LEVELS) for kind in (1, 0)]
                    for own, label in zip(codes, self.labels, strict=True)
                ]
            )
            for codes in self.codes
        ]
        self._pixels_above = np.pad(pixels, [(0, 0)] * 3 + [(1, 0)]).cumsum(axis=3, dtype=np.int32)
        for number, label in enumerate(self.labels):
            (folder / "labels").mkdir(parents=True, exist_ok=True)
            (folder / f"labels/{number}.png").write_bytes(imagecodecs.png_encode(label))
        truth = roadboard.import_labels(
            "masks", folder / "labels", folder / "truth", settings={"stills": True}
        )
        with truth.reader() as reader:
            self._runs = [Labels.from_bytes(reader.read(number)) for number in range(size)]
        self._members = np.repeat(np.arange(size), _copies(pixels))
        self.size = len(self._members)
        self._known: dict[tuple[int, int], tuple[NDArray[np.bool_], Statistics]] = {}
        alone = {**self.pixels(0, np.arange(size)), **self._picked(0, 0.5, np.arange(size))}
        self._alone = [
            track_named("obstacle").compute(
                {name: rows[n] for name, rows in alone.items() if name != "thresholds"}
            )
            for n in range(size)
        ]
        """Each sequence's scores, of which only matters whether they are defined."""

    def results(self, picks: NDArray[Any], truth_hash: str) -> list[Result]:
        return [self._result(method, self._members[picks], truth_hash) for method in range(len(self.codes))]

    def _result(self, method: int, picks: NDArray[Any], truth_hash: str) -> Result:
        names, pixels = list(map(str, range(len(picks)))), self.pixels(method, picks)
        groups = jackknife.deal(truth_hash, names)
        obstacle, road = (
            jackknife.leave_out(pixels[name], groups) for name in ("obstacle_pixels", "road_pixels")
        )
        statistics = {**pixels, **self._picked(method, 0.5, picks)}
        if obstacle.any():
            found, wrong = obstacle[0].cumsum()[1::2], road[0].cumsum()[1::2]
            best = int((found / (found + wrong + found[-1])).argmax())
            statistics |= self._picked(method, pixels["thresholds"][best], picks)
            statistics |= {slopes_name(name): np.zeros_like(statistics[name]) for name in MASK_STATISTICS}
            sides = sides_of(obstacle, road, best)
            for turn, side in enumerate(sides):
                own = slice(turn, None, len(sides))
                for name, there in self._picked(method, pixels["thresholds"][side.place], picks[own]).items():
                    statistics[slopes_name(name)][own] = (there - statistics[name][own]) / side.step
        truth = SimpleNamespace(hash=truth_hash, sequences=names, settings=self.settings)
        sequences = {name: self._alone[pick] for name, pick in zip(names, picks, strict=True)}
        receipt = Receipt(roadboard.SubmissionInfo(), 0, 0)
        return track_named("obstacle").result(truth, receipt, statistics, sequences=sequences)

    def short_cut_errors(self, size: int, trials: int, folder: Path) -> list[float]:
        """How far the ends of intervals move, as a share of their width, if splits are scored from files."""
        rng, errors = np.random.default_rng(0), []
        for _ in range(trials):
            picks = rng.choice(self._members, size)
            with TemporaryDirectory(dir=folder) as scratch:
                scored = self._scored(picks, Path(scratch))
            for name, ends in self._result(0, picks, scored.truth_hash).intervals.items():
                if ends and ends[0] < ends[1]:
                    errors.append(
                        np.abs(np.subtract(scored.intervals[name] or np.nan, ends)).max() / np.ptp(ends)
                    )
        return errors

    def _scored(self, picks: NDArray[Any], folder: Path) -> Result:
        for number, pick in enumerate(picks):
            for kind in ("labels", "maps"):
                (folder / kind / str(number)).mkdir(parents=True)
            for step, codes in enumerate(self.codes[0][pick]):
                (folder / f"labels/{number}/{step}.png").write_bytes(
                    imagecodecs.png_encode(self.labels[pick])
                )
                np.save(folder / f"maps/{number}/{step}.npy", SCORES[codes].astype(np.float16))
        truth = roadboard.import_labels(
            "masks", folder / "labels", folder / "truth", settings=self.settings, jobs=1
        )
        return roadboard.score(truth, folder / "maps", jobs=1)

    def pixels(self, method: int, picks: NDArray[Any]) -> Statistics:
        """The pixel statistics of a split, with a threshold at each of its obstacles' scores."""
        sums = self._pixels_above[method][picks]
        levels = np.flatnonzero(np.diff(sums[:, 0].sum(axis=0)))
        cells = np.diff(sums.take(np.r_[0, np.c_[levels, levels + 1].ravel(), LEVELS], axis=2))
        return {"obstacle_pixels": cells[:, 0], "road_pixels": cells[:, 1], "thresholds": SCORES[levels]}

    def _picked(self, method: int, threshold: float, picks: NDArray[Any]) -> Statistics:
        """The other statistics. A sequence is measured once at each threshold."""
        cutoff = int(np.count_nonzero(threshold <= SCORES))
        if (method, cutoff) not in self._known:
            empty = metrics.empty_statistics(len(self.scenes), 0)
            masks = {name: empty[name] for name in MASK_STATISTICS}
            self._known[method, cutoff] = np.zeros(len(self.scenes), bool), masks
        is_known, statistics = self._known[method, cutoff]
        for number in set(picks[~is_known[picks]].tolist()):
            row, streaks = {name: rows[number] for name, rows in statistics.items()}, Streaks(SIDE**2, WINDOW)
            labels, is_known[number] = self._runs[number], True
            for codes in self.codes[method][number]:
                mask = mask_runs(codes.ravel(), cutoff, labels)
                metrics.add_frame(row, measure_components(mask, labels, SIDE, MinSizes().predicted))
                metrics.add_window(row, streaks.advance(mask, labels))
        return {name: rows[picks] for name, rows in statistics.items()}


def _copies(pixels: list[NDArray[Any]]) -> NDArray[np.intp]:
    """How often each sequence is in the population: about ten times, and so that pixel F1 has a smooth peak.

    An endless population's has. With equal copies, chance bumps would pick the true threshold, and move it
    over half as far as those of a split of 300.
    """
    gains, bumps = [], []
    kernel = np.exp(-((np.arange(-12, 13) / 4) ** 2) / 2)
    for counts in pixels:
        found, wrong = counts.sum(axis=0).cumsum(axis=1)
        half_f1 = found / (found + wrong + found[-1])
        near = slice(half_f1.argmax() - 16, half_f1.argmax() + 17)
        # Taking in a level raises F1 if these sum to more than zero.
        gain = (1 - half_f1.max()) * counts[:, 0] - half_f1.max() * counts[:, 1]
        gains.append(gain[:, near])
        bumps.append((gain.sum(axis=0) - np.convolve(gain.sum(axis=0), kernel / kernel.sum(), "same"))[near])
    changes = np.linalg.lstsq(np.hstack(gains).T, -np.concatenate(bumps), rcond=None)[0]
    return np.asarray((10 * (1 + changes)).round().clip(1), np.intp)


def _label(scene: Scene, rng: np.random.Generator) -> NDArray[np.uint8]:
    label = np.zeros((SIDE, SIDE), np.uint8)
    for side in scene.sides:
        top, left = rng.integers(0, SIDE - side, 2)
        label[top : top + side, left : left + side] = 1
    return label


def _codes(scene: Scene, label: NDArray[Any], skill: float, rng: np.random.Generator) -> NDArray[np.uint8]:
    noise = scene.noise * skill * rng.lognormal(0, 0.1)
    blotches = rng.normal(0, noise, (scene.frames, SIDE // 8, SIDE // 8)).repeat(8, 1).repeat(8, 2)
    scores = label * (rng.random((scene.frames, 1, 1)) > scene.misses * skill) + blotches
    return np.asarray((160 - 64 * scores).round().clip(0, LEVELS - 1), np.uint8)
