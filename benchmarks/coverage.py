"""How often the 95% intervals hold the truth: `python -m benchmarks.coverage [TRIALS]`.

A population of synthetic sequences stands for all driving, and its scores for the truth. Each trial draws a
split from it. Sequences differ in their number of objects, and a few are much harder than the rest.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np

import roadboard
from roadboard.metrics import bootstrap
from roadboard.metrics.rank_bootstrap import RankBootstrap, rank_ranges
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.tracks.registry import track_named
from roadboard.tracks.result import Result
from roadboard.v1.waymo_frame_pb2 import Frame

POPULATION = 400
_STEPS, _SIDE = 8, 48
_SKILLS = (1.0, 1.1, 1.2, 1.6, 2.2)
"""Factors on the error rates of the panoptic methods."""

Tallies = dict[str, list[bool]]


def panoptic_population(folder: Path, size: int = POPULATION) -> list[Result]:
    rng, records = np.random.default_rng(0), []
    scenes = []
    for sequence in range(size):
        instances = np.zeros((_SIDE, _SIDE), np.int32)
        for number in range(1, 2 + rng.geometric(0.2)):
            top, left = rng.integers(0, _SIDE - 8, 2)
            instances[top : top + 8, left : left + 8] = number
        classes = np.where(instances, rng.choice([2, 2, 3, 9], instances.max() + 1)[instances], 20)
        scenes.append((classes, instances, 0.4 * rng.beta(1.2, 4)))
        label, ids = encode_label(classes, instances)
        for local_id, global_id in enumerate(ids, start=1):
            label.instance_id_to_global_id_mapping.add(
                local_instance_id=local_id, global_instance_id=global_id, is_tracked=True
            )
        for step in range(_STEPS):
            frame = Frame(context={"name": f"s{sequence}"}, timestamp_micros=step)
            frame.images.add(name=1, camera_segmentation_label=label)
            records.append(encode_record(frame.SerializeToString()))
    (folder / "labels").write_bytes(b"".join(records))
    truth, results = roadboard.import_labels("waymo", folder / "labels", folder / "truth"), []
    for skill in _SKILLS:
        with roadboard.PanopticWriter(folder / "file", roadboard.SubmissionInfo()) as writer:
            for sequence, (classes, instances, difficulty) in enumerate(scenes):
                rate, switches = (
                    difficulty * skill * rng.lognormal(0, 0.3),
                    np.zeros(instances.max() + 1, int),
                )
                for step in range(_STEPS):
                    switches += rng.random(len(switches)) < rate
                    is_wrong = (rng.random(len(switches)) < rate)[instances] & (instances > 0)
                    predicted = np.where(is_wrong, np.where(classes == 2, 3, 2), classes)
                    writer.add(f"s{sequence}", step, 1, predicted, instances + 100 * switches[instances])
        results.append(roadboard.score(truth, folder / "file"))
    return results


def panoptic_trials(
    population: Sequence[Result], sequences: int, trials: int, methods: int = len(_SKILLS)
) -> Tallies:
    rng, track = np.random.default_rng(sequences), track_named("panoptic")
    true = np.array([result.metrics["wstq"] for result in population[:methods]], float)
    tallies: Tallies = defaultdict(list)
    for _ in range(trials):
        picks = rng.integers(len(population[0].sequences), size=sequences)
        counts, scores, draws = bootstrap.multiplicities(rng.bytes(4).hex(), sequences), [], []
        for result in population[:methods]:
            statistics = {name: rows[picks] for name, rows in result.statistics.items()}
            scores.append(track.combine(statistics, [1] * sequences))
            draws.append(
                bootstrap.resample(track.metrics, track.combine_many, statistics, scores[-1], counts)
            )
        for metric, row in zip(track.metrics, draws[0], strict=True):
            interval = bootstrap.interval(row, scores[0][metric.name], sequences)
            tallies[metric.label].append(_holds(interval, population[0].metrics[metric.name]))
        plain = np.quantile(draws[0][0], [0.025, 0.975])
        tallies["wSTQ, plain percentiles"].append(_holds((plain[0], plain[1]), true[0]))
        low, high = bootstrap.bounds(draws[0][0] - draws[1][0], sequences)
        tallies["Paired difference"].append(_holds((float(low), float(high)), true[0] - true[1]))
        order = sorted(range(methods), key=lambda number: -(scores[number]["wstq"] or 0))
        field = [draws[number][0] for number in order]
        standings = rank_ranges(RankBootstrap(field).ranks(field), field, field[0], sequences)
        for number, (ranks, is_tied) in zip(order, standings, strict=True):
            tallies["Rank range"].append(_holds(ranks, true_rank := 1 + int((true > true[number]).sum())))
            tallies["Best method marked as level"] += [is_tied] * (true_rank == 1)
    return tallies


def obstacle_population(folder: Path) -> Result:
    rng = np.random.default_rng(0)
    for sequence in range(POPULATION):
        label = np.zeros((_SIDE, _SIDE), np.uint8)
        for top, left, side in rng.integers((0, 0, 8), (32, 32, 15), (rng.integers(1, 4), 3)):
            label[top : top + side, left : left + side] = 1
        noise, misses = 0.15 + 0.6 * rng.beta(1.2, 4), 0.3 * rng.beta(1, 5)
        for kind in ("labels", "maps"):
            (folder / kind / str(sequence)).mkdir(parents=True)
        for step in range(_STEPS):
            blotches = rng.normal(0, noise, (_SIDE // 8, _SIDE // 8)).repeat(8, 0).repeat(8, 1)
            scores = label * (rng.random() > misses) + blotches
            (folder / f"labels/{sequence}/{step}.png").write_bytes(imagecodecs.png_encode(label))
            np.save(folder / f"maps/{sequence}/{step}.npy", scores.astype(np.float16))
    return _score_obstacles(folder)


def obstacle_trials(folder: Path, population: Result, sequences: int, trials: int) -> Tallies:
    """Each split is imported and scored afresh, so its threshold varies as a real one's does."""
    rng = np.random.default_rng(sequences)
    tallies: Tallies = defaultdict(list)
    for _ in range(trials):
        with TemporaryDirectory(dir=folder) as scratch:
            picks = rng.integers(POPULATION, size=sequences)
            for kind in ("labels", "maps"):
                Path(scratch, kind).mkdir()
                for number, pick in enumerate(picks):
                    Path(scratch, kind, str(number)).symlink_to(folder / kind / str(pick))
            intervals = _score_obstacles(Path(scratch)).intervals
        for metric in track_named("obstacle").metrics:
            tallies[metric.label].append(_holds(intervals[metric.name], population.metrics[metric.name]))
    return tallies


def _score_obstacles(folder: Path) -> Result:
    truth = roadboard.import_labels(
        "masks", folder / "labels", folder / "truth", settings={"window": 3}, jobs=1
    )
    return roadboard.score(truth, folder / "maps", jobs=1)


def _holds(interval: tuple[float, float] | None, value: float | None) -> bool:
    return interval is not None and value is not None and bool(interval[0] <= value <= interval[1])


def main(trials: int) -> None:
    with TemporaryDirectory() as scratch:
        methods, obstacles = (
            panoptic_population(Path(scratch)),
            obstacle_population(Path(scratch, "obstacles")),
        )
        for sequences in (5, 10, 20, 40):
            tallies = panoptic_trials(methods, sequences, trials)
            tallies |= obstacle_trials(Path(scratch, "obstacles"), obstacles, sequences, trials)
            shares = ", ".join(f"{name} {np.mean(held):.1%}" for name, held in tallies.items())
            print(f"{sequences} sequences: {shares}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
