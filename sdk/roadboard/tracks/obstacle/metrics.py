"""Scores from statistics. docs/metrics.md has the definitions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.weighting import weighted_score
from roadboard.tracks.obstacle.component_metrics import Components
from roadboard.tracks.obstacle.metric_definitions import METRICS, OVERALL_WEIGHTS
from roadboard.tracks.obstacle.pixel_metrics import CurvePoints, PixelMetrics
from roadboard.tracks.obstacle.thresholds import json_number
from roadboard.tracks.result import Scores, Statistics, ratio

STRICTNESS = np.linspace(0.25, 0.75, 11)
SIZE_EDGES = np.array([1, 100, 300, 1000, 3000, 10_000, 30_000])
FOUND_SIOU = 0.5

CURVE_POINTS = 256


def empty_statistics(sequences: int, thresholds: int) -> dict[str, NDArray[Any]]:
    shapes = {
        "components": (2,),
        "component_sums": (2,),
        "matches": (2, len(STRICTNESS)),
        "by_size": (4, len(SIZE_EDGES)),
        "windows": (2,),
        "window_sums": (2,),
    }
    pixels = {
        name: np.zeros((sequences, 2 * thresholds + 1), np.int64)
        for name in ("obstacle_pixels", "road_pixels")
    }
    return pixels | {name: np.zeros((sequences, *shape)) for name, shape in shapes.items()}


def add_frame(totals: dict[str, NDArray[np.float64]], frame: Components) -> None:
    totals["components"] += len(frame.siou), len(frame.ppv)
    totals["component_sums"] += frame.siou.sum(), frame.ppv.sum()
    totals["matches"][0] += (frame.siou[:, None] >= STRICTNESS).sum(axis=0)
    totals["matches"][1] += (frame.ppv[:, None] < STRICTNESS).sum(axis=0)


def add_sizes(totals: dict[str, NDArray[np.float64]], frame: Components) -> None:
    bins = np.searchsorted(SIZE_EDGES, frame.sizes, side="right") - 1
    for row, weights in enumerate((None, frame.siou >= FOUND_SIOU, frame.sizes, frame.found)):
        totals["by_size"][row] += np.bincount(bins, weights, len(SIZE_EDGES))


def add_window(totals: dict[str, NDArray[np.float64]], steady: NDArray[np.int64]) -> None:
    totals["windows"] += steady[0] > 0
    totals["window_sums"] += steady[1] / np.maximum(steady[0], 1)


def scores(pixel_scores: Scores, totals: Statistics) -> Scores:
    (true_count, predicted_count), (siou_sum, ppv_sum) = totals["components"], totals["component_sums"]
    hits, false_alarms = totals["matches"]
    obstacle, background = map(ratio, totals["window_sums"], totals["windows"])
    found = pixel_scores | {
        "siou": ratio(siou_sum, true_count),
        "ppv": ratio(ppv_sum, predicted_count) or 0.0,
        "f1": float((2 * hits / (hits + true_count + false_alarms)).mean()) if true_count else None,
        "vc_star": _harmonic_mean(obstacle, background),
        "vc_obstacle": obstacle,
        "vc_background": background,
    }
    # Without obstacles, PPV's 0 would be all there is, however good the prediction.
    overall = weighted_score(METRICS, found, OVERALL_WEIGHTS) if totals["obstacle_pixels"].any() else None
    return {"overall": overall, **found}


def _harmonic_mean(first: float | None, second: float | None) -> float | None:
    if first is None or second is None:
        return None
    return ratio(2 * first * second, first + second) or 0.0


def coarse_pixel_scores(totals: Statistics) -> Scores:
    """As if all scores in one cell of the statistics were equal."""
    obstacle, road = totals["obstacle_pixels"], totals["road_pixels"]
    found, wrong = obstacle.cumsum(), road.cumsum()
    metrics = PixelMetrics(found[-1], wrong[-1])
    metrics.add(CurvePoints(np.zeros(len(found), np.uint32), found - obstacle, found, wrong - road, wrong))
    return metrics.scores()


def curves(totals: Statistics, thresholds: NDArray[Any]) -> dict[str, list[float]]:
    """Points that lie exactly on the PR and ROC curves, at about even steps of recall."""
    found, wrong = totals["obstacle_pixels"].cumsum(), totals["road_pixels"].cumsum()
    recall = found[1::2] / found[-1]
    shown = np.diff(np.floor(recall * CURVE_POINTS), prepend=-1) > 0
    columns = {
        "recall": recall,
        "precision": found[1::2] / (found + wrong)[1::2],
        "false_positive_rate": wrong[1::2] / wrong[-1],
    }
    points = {name: column[shown].tolist() for name, column in columns.items()}
    return {"threshold": list(map(json_number, thresholds[shown].tolist())), **points}


def recall_by_size(totals: Statistics, smallest: int) -> list[dict[str, Any]]:
    """No obstacle of fewer than `smallest` pixels was counted."""
    largest = [*(SIZE_EDGES[1:] - 1).tolist(), None]
    return [
        {
            "smallest": max(int(SIZE_EDGES[number]), smallest),
            "largest": largest[number],
            "obstacles": int(count),
            "recall": ratio(found, count),
            "pixel_recall": ratio(found_pixels, pixels),
        }
        for number, (count, found, pixels, found_pixels) in enumerate(totals["by_size"].T)
        if (largest[number] or smallest) >= smallest
    ]
