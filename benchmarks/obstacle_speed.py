"""All obstacle metrics, from files and from arrays, against scikit-learn, torchmetrics and SegmentMeIfYouCan.

All times are CPU seconds for one frame, with system time. The peers are given arrays that are in memory.
"""

import argparse
import contextlib
import importlib
import io
import resource
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import roadboard
from benchmarks.measuring import cpu_seconds, in_turns, machine, on_cores
from benchmarks.obstacle_frames import Still, prepare, save_maps, stills, varied

_VOID = 255
_OURS = "score", "metric"


def time_scoring(
    data: Path | None, dtype: DTypeLike, count: int = 100, smiyc: Path | None = None
) -> dict[str, float]:
    """`score` on a folder of .npy, and `metric` on arrays, both for a video of `count` frames. The peers get
    its first ten frames, since their time for a frame does not fall with more."""
    frames = stills(data)
    arrays = [
        (varied(frames, number)[0].astype(dtype), frames[number % len(frames)][1]) for number in range(count)
    ]
    sample = arrays[: len(frames)]
    with TemporaryDirectory() as scratch, on_cores(1):
        truth, maps = (
            prepare(Path(scratch), frames, count),
            save_maps(Path(scratch, "maps"), frames, dtype, count),
        )
        ours = in_turns(
            {"score": partial(roadboard.score, truth, maps), "metric": partial(_with_metric, arrays)}, 3
        )
        times = {name: seconds / count for name, seconds in ours.items()}
        peers = {"scikit-learn": scikit_learn(sample), "torchmetrics": _torchmetrics(sample)}
        expected = _with_metric(sample)
        for name, peer in (peers | ({"SegmentMeIfYouCan": _smiyc(sample, smiyc)} if smiyc else {})).items():
            found: list[float] = []
            times[name] = cpu_seconds(lambda: found.append(peer())) / len(sample)  # noqa: B023
            # The last one approximates the curve.
            if abs(found[0] / expected - 1) > (1e-4 if name in peers else 5e-2):
                raise SystemExit(f"{name} gives an AuPRC of {found[0]}, and Roadboard {expected}.")
    return times


def _with_metric(frames: Sequence[Still]) -> float:
    metric = roadboard.ObstacleMetric()
    for scores, labels in frames:
        metric.update(scores, labels, "clip")
    return metric.compute().metrics["auprc"] or 0.0


def _labelled(frames: Sequence[Still]) -> list[tuple[Any, Any]]:
    return [(scores[labels != _VOID], labels[labels != _VOID]) for scores, labels in frames]


def scikit_learn(frames: Sequence[Still]) -> Callable[[], float]:
    from sklearn.metrics import average_precision_score

    scores, labels = map(np.concatenate, zip(*_labelled(frames), strict=True))
    return lambda: float(average_precision_score(labels, scores))


def _torchmetrics(frames: Sequence[Still]) -> Callable[[], float]:
    """Its exact average precision alone, on the labelled pixels."""
    torch, classification = map(importlib.import_module, ("torch", "torchmetrics.classification"))
    torch.set_num_threads(1)
    # It would put scores above 1 through a sigmoid.
    scale = 2.0 ** -np.ceil(np.log2(max(1, *(float(scores.max()) for scores, _ in frames))))
    tensors = [
        (torch.from_numpy(scores) * scale, torch.from_numpy(labels)) for scores, labels in _labelled(frames)
    ]

    def run() -> float:
        metric = classification.BinaryAveragePrecision(validate_args=False)
        for scores, labels in tensors:
            metric.update(scores, labels)
        return float(metric.compute())

    return run


def _smiyc(frames: Sequence[Still], checkout: Path) -> Callable[[], float]:
    """Its pixel and component metrics, without pictures."""
    sys.path.append(str(checkout))
    vars(np).setdefault("trapz", np.trapezoid)  # It uses the name from before NumPy 2.
    registry = importlib.import_module("road_anomaly_benchmark.metrics").MetricRegistry

    def run() -> float:
        pixels, segments = registry.get("PixBinaryClass"), registry.get("SegEval-ObstacleTrack")
        with contextlib.redirect_stdout(io.StringIO()):
            curve = pixels.aggregate(
                [pixels.process_frame(labels, scores) for scores, labels in frames], "", ""
            )
            segments.cfg.thresh_p = curve.best_f1_threshold
            segments.aggregate([segments.process_frame(labels, scores) for scores, labels in frames], "", "")
        return float(curve.area_PRC)

    return run


def peak_of_a_long_loop(data: Path | None, dtype: DTypeLike, count: int) -> tuple[float, float]:
    """This process's megabytes, and the seconds for a frame, in sequences of 100."""
    frames, metric, seconds = stills(data), roadboard.ObstacleMetric(), 0.0
    for number in range(count):
        scores, labels = varied(frames, number)
        seconds += cpu_seconds(partial(metric.update, scores.astype(dtype), labels, number // 100))
    seconds += cpu_seconds(metric.compute)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a folder with fishyscapes/scores and /labels")
    parser.add_argument("--smiyc", type=Path, help="a checkout of SegmentMeIfYouCan's road-anomaly-benchmark")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument(
        "--memory", metavar="TYPE", help="only the peak memory of ObstacleMetric, as for float32"
    )
    arguments = parser.parse_args()
    print(machine())
    if arguments.memory:
        peak, seconds = peak_of_a_long_loop(arguments.data, arguments.memory, arguments.frames)
        print(
            f"{arguments.frames:,} frames of {arguments.memory}: {peak:.0f} MB, {1000 * seconds:.1f} ms each"
        )
        return
    for dtype in ("float16", "float32"):
        times = time_scoring(arguments.data, dtype, arguments.frames, arguments.smiyc)
        for name, seconds in times.items():
            ratios = [f"{times[peer] / seconds:.0f}x {peer}" for peer in times if peer not in _OURS]
            print(", ".join([f"{dtype}, {name}: {1000 * seconds:.2f} ms", *ratios * (name in _OURS)]))


if __name__ == "__main__":
    main()
