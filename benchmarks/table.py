"""Every headline figure beside its baseline, in one run of a few minutes.

Without DATA the inputs are made up. Times are CPU times on one core, but for the pages during uploads.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from benchmarks import boards, commands, load, obstacle_speed, packing, panoptic_speed
from benchmarks.measuring import machine


class Row(NamedTuple):
    what: str
    seconds: float
    baseline: str
    baseline_seconds: float

    def __str__(self) -> str:
        ratio = self.baseline_seconds / self.seconds
        verdict = f"{ratio:.3g}x as fast" if ratio >= 1 else f"{1 / ratio:.3g}x its time"
        cells = self.what, _time(self.seconds), self.baseline, _time(self.baseline_seconds), verdict
        return f"| {' | '.join(cells)} |"


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _panoptic(arguments: argparse.Namespace) -> Iterator[Row]:
    writing = panoptic_speed.time_writing(arguments.data)
    yield Row("`PanopticWriter.add`, int64", writing["int64"], "OpenCV's PNG encoding", writing["OpenCV"])
    scoring = panoptic_speed.time_scoring(arguments.data, arguments.deeplab2, arguments.waymo)
    for name, label in {
        "Pillow": "Pillow's decoding",
        "DeepLab2": "DeepLab2's STQ",
        "Waymo": "Waymo's metric",
    }.items():
        if name in scoring:
            yield Row("Scoring Waymo's labels", scoring["libpng"], label, scoring[name])


def _obstacles(arguments: argparse.Namespace) -> Iterator[Row]:
    writing = packing.time_writing(arguments.data)
    size = f"in {writing['packed_bytes'] / writing['savez_compressed_bytes']:.0%} of the size"
    for name, label in ("add", "`ObstacleWriter.add`"), ("pack", "`pack`"):
        yield Row(
            f"{label}, float32, {size}",
            writing[name],
            "`numpy.savez_compressed`",
            writing["savez_compressed"],
        )
    for dtype in ("float32", "float16"):
        times = obstacle_speed.time_scoring(arguments.data, dtype, smiyc=arguments.smiyc)
        yield Row(f"Scoring {dtype} maps", times["score"], "scikit-learn's AP", times["scikit-learn"])
        if arguments.smiyc:
            yield Row(
                f"Scoring {dtype} maps", times["score"], "SegmentMeIfYouCan", times["SegmentMeIfYouCan"]
            )
        yield Row(f"`ObstacleMetric`, {dtype}", times["metric"], "torchmetrics' AP", times["torchmetrics"])
    scoring = packing.time_scoring(arguments.data)
    yield Row("Scoring a packed float16 file", scoring["packed"], "The same maps as `.npy`", scoring["npy"])


def _commands(arguments: argparse.Namespace) -> Iterator[Row]:
    start = commands.time_start_up(arguments.data)
    yield Row(
        "A whole `score` of Waymo's labels",
        start["score"],
        '`python -c "import numba"`',
        start["import numba"],
    )
    for dtype in ("float32", "float16"):
        times = commands.time_long_run(arguments.data, dtype)
        yield Row(
            f"A whole `score` of 400 {dtype} maps",
            times["command"],
            "scikit-learn's AP",
            times["scikit-learn"],
        )


def _site(_: argparse.Namespace) -> Iterator[Row]:
    for name, (ours, baseline) in boards.table_rows().items():
        is_visit = name.startswith("A visitor")
        yield Row(
            name if is_visit else f"{name}, 10,000",
            ours,
            "`/healthz`" if is_visit else "The same at 100",
            baseline,
        )


def _uploads(_: argparse.Namespace) -> Iterator[Row]:
    for set_up in ("one-machine", "cluster"):
        with redirect_stdout(sys.stderr):
            loaded, idle = load.page_seconds(set_up)
        yield Row(
            f"The median page during 50 uploads, {set_up.replace('-', ' ')}", loaded, "Without uploads", idle
        )


_PARTS = {
    "panoptic": _panoptic,
    "obstacles": _obstacles,
    "commands": _commands,
    "site": _site,
    "uploads": _uploads,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with waymo/*.parquet and fishyscapes/")
    parser.add_argument("--deeplab2", type=Path, help="a checkout of DeepLab2, in a folder of that name")
    parser.add_argument("--waymo", action="store_true", help="also time Waymo's installed package on it")
    parser.add_argument("--smiyc", type=Path, help="a checkout of SegmentMeIfYouCan's road-anomaly-benchmark")
    parser.add_argument("--only", choices=_PARTS, nargs="+", default=list(_PARTS))
    arguments = parser.parse_args()
    print(f"{machine()}\n\n| What | Time | Baseline | Its time | Ratio |\n|---|---|---|---|---|")
    for part in arguments.only:
        for row in _PARTS[part](arguments):
            print(row, flush=True)


if __name__ == "__main__":
    main()
