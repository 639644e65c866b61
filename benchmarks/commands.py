"""Whole commands in new processes: their start, a long run, and how each grows with its input.

All times are CPU seconds on one core, with system time and with the kernels already compiled.
"""

import argparse
import resource
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import DTypeLike

from benchmarks import obstacle_frames, obstacle_speed, panoptic_speed, small_videos
from benchmarks.measuring import cpu_seconds, machine, on_cores
from benchmarks.small_videos import Shape

_SHAPES = {
    "tiny": Shape(2, 2, 5),
    "usual": Shape(20, 10, 5),
    "10x frames": Shape(20, 100, 5),
    "10x sequences": Shape(200, 10, 5),
    "10x objects": Shape(20, 10, 50),
}
_COMMANDS = (
    "import waymo waymo.tfrecord --out panoptic",
    "import step step-labels --out step",
    "import masks masks --out obstacle",
    "import masks masks --out stills --stills",
    "import masks masks --out pictured --images images",
    "pack maps --out obstacle.binproto",
    "check panoptic panoptic.binproto",
    "check obstacle maps",
    "score panoptic panoptic.binproto",
    "score step step-pngs",
    "score step step-pngs.zip",
    "score obstacle maps",
    "score obstacle maps.tar",
    "score obstacle obstacle.binproto",
    "score stills maps",
    "score obstacle maps --json --statistics s.npz",
    "score panoptic panoptic.binproto --report r.html",
    "score pictured maps --report r.html",
    "score pictured maps --pictures drawn",
    "compare panoptic panoptic.binproto panoptic.binproto",
    "compare obstacle maps obstacle.binproto",
    "table printed.json --intervals",
)
"""Each may use what an earlier one wrote."""


def time_start_up(data: Path | None = None, rounds: int = 7) -> dict[str, float]:
    """`score` and `score --json` on 100 of Waymo's images (50 without `data`), and `import numba`."""
    images = panoptic_speed.labels_of(data)
    with TemporaryDirectory() as scratch, on_cores(1):
        score = ["-m", "roadboard_cli", "score", *panoptic_speed.save_split(Path(scratch), images)]
        programs: dict[str, Sequence[object]] = {
            "score": score,
            "score --json": [*score, "--json"],
            "import numba": ["-c", "import numba"],
        }
        times = [{name: _python(*each)[0] for name, each in programs.items()} for _ in range(1 + rounds)]
    return {name: median(each[name] for each in times[1:]) for name in programs}


def time_long_run(
    data: Path | None = None, dtype: DTypeLike = np.float16, count: int = 400
) -> dict[str, float]:
    """For one frame: the `command` on a folder of .npy, and the AP alone of `scikit-learn` on ten arrays."""
    frames = obstacle_frames.stills(data)
    with TemporaryDirectory() as scratch, on_cores(1):
        work = Path(scratch)
        for name, size in (("first", 1), ("timed", count)):  # The first run may compile.
            truth = obstacle_frames.prepare(work / name, frames, size)
            maps = obstacle_frames.save_maps(work / name / "maps", frames, dtype, size)
            seconds = _python("-m", "roadboard_cli", "score", truth.path, maps)[0]
        peer = obstacle_speed.scikit_learn([(scores.astype(dtype), labels) for scores, labels in frames])
        return {"command": seconds / count, "scikit-learn": cpu_seconds(peer) / len(frames)}


def time_everything(shape: Shape, work: Path) -> dict[str, float]:
    """Each command, and each writer and metric, on small frames."""
    scenes, times = small_videos.scenes_of(shape), {}
    small_videos.save_all(work, scenes)
    for command in _COMMANDS:
        times[command], printed = _python("-m", "roadboard_cli", *command.split(), folder=work)
        if "--json" in command:
            (work / "printed.json").write_bytes(printed)
    functions: dict[str, Callable[[], None]] = {
        "PanopticWriter": partial(small_videos.write_panoptic, work / "written", scenes),
        "ObstacleWriter": partial(small_videos.write_obstacle, work / "written", scenes),
        "PanopticMetric": partial(small_videos.measure_panoptic, scenes),
        "ObstacleMetric": partial(small_videos.measure_obstacle, scenes),
    }
    return times | {name: cpu_seconds(function) for name, function in functions.items()}


def _python(*arguments: object, folder: Path | None = None) -> tuple[float, bytes]:
    """A new interpreter's seconds, and what it printed."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    run = subprocess.run([sys.executable, *map(str, arguments)], cwd=folder, capture_output=True)
    if run.returncode:
        raise SystemExit(f"{run.args} failed: {run.stderr.decode()}")
    return spent() - before, run.stdout


def print_growth() -> None:
    _python("-m", "roadboard_cli", "warm-up")
    columns = {}
    for name, shape in _SHAPES.items():
        with TemporaryDirectory() as scratch, on_cores(1):
            columns[name] = time_everything(shape, Path(scratch))
    width = max(map(len, _COMMANDS))
    print(" " * width, *(f"{name:>14}" for name in columns))
    print(
        f"{'sequences, frames in each, objects':{width}}",
        *(f"{tuple(each)!s:>14}" for each in _SHAPES.values()),
    )
    for row in columns["tiny"]:
        print(f"{row:{width}}", *(f"{times[row]:14.2f}" for times in columns.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with waymo/*.parquet and fishyscapes/")
    data = parser.parse_args().data
    print(machine())
    start = time_start_up(data)
    for name, seconds in start.items():
        print(f"{name}: {seconds:.2f} s, {seconds / start['import numba']:.2f}x the import")
    for dtype in ("float16", "float32"):
        times = time_long_run(data, dtype)
        ratio = times["scikit-learn"] / times["command"]
        print(f"400 frames of {dtype}: {1000 * times['command']:.1f} ms each, {ratio:.0f}x scikit-learn")
    print_growth()


if __name__ == "__main__":
    main()
