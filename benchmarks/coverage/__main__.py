"""Prints the coverage tables: `python -m benchmarks.coverage [TRIALS [TRACK:POPULATION]...]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.coverage import obstacle_populations, panoptic_populations, trials
from benchmarks.coverage.obstacle_populations import ObstaclePopulation
from benchmarks.coverage.panoptic_populations import PanopticPopulation

SIZE = 1500
SPLIT_SIZES = (20, 40, 100, 300, 1000)
_END_TO_END = 40


def main(count: int, names: list[str]) -> None:
    everything = [f"obstacle:{shape}" for shape in obstacle_populations.SHAPES]
    everything += [f"panoptic:{shape}" for shape in panoptic_populations.SHAPES]
    for name in names or everything:
        track, shape = name.split(":")
        with TemporaryDirectory() as folder:
            population = (ObstaclePopulation if track == "obstacle" else PanopticPopulation)(
                shape, SIZE, Path(folder)
            )
            true = trials.true_scores(population)
            print(f"\n{name}: " + ", ".join(f"{label} {score:.1%}" for label, score in true[0].items()))
            tallies = [trials.run(population, true, size, count) for size in SPLIT_SIZES]
            print(f"{'Sequences':24}" + "".join(f"{size:7}" for size in SPLIT_SIZES))
            for label in tallies[-1]:
                cells = (f"{np.mean(held):7.1%}" if (held := each[label]) else " " * 7 for each in tallies)
                print(f"{label:24}" + "".join(cells), flush=True)
            if isinstance(population, ObstaclePopulation):
                errors = population.short_cut_errors(20, _END_TO_END, Path(folder))
                print(
                    f"From files, {_END_TO_END} times: no end moved by over {max(errors):.1%} of the width."
                )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000, sys.argv[2:])
