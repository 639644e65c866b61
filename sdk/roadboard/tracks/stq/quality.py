"""STQ and its parts from the sequences' statistics. docs/metrics.md has the definition."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.metric import Metric
from roadboard.tracks.result import Scores, Statistics, ratio
from roadboard.tracks.stq.class_set import ClassSet

MIOU = Metric.fraction("miou", "mIoU", "Mean intersection over union of the classes, whatever the ids.")
CLASS_METRICS = (
    Metric.fraction("iou", "IoU", "Intersection over union of the class's pixels."),
    Metric.fraction("aq", "AQ", "Mean association quality of the class's true tracks."),
)


def stq_aq_miou(totals: Statistics) -> tuple[float | None, float, float | None]:
    tracks = float(totals["track_counts"].sum())
    aq = math.fsum(totals["aq_sums"]) / tracks if tracks else 0.0
    miou = mean_iou(totals)
    return None if miou is None else math.sqrt(aq * miou), aq, miou


def mean_iou(totals: Statistics) -> float | None:
    ious = [iou for iou in _ious(totals) if iou is not None]
    return math.fsum(ious) / len(ious) if ious else None


def class_scores(totals: Statistics, classes: ClassSet) -> dict[str, Scores]:
    scores: dict[str, Scores] = {
        name: {"iou": iou} for name, iou in zip(classes.names, _ious(totals), strict=True)
    }
    for thing in classes.things:
        scores[classes.names[thing]]["aq"] = ratio(totals["aq_sums"][thing], totals["track_counts"][thing])
    return scores


def class_areas(confusion: NDArray[Any]) -> NDArray[Any]:
    """Each class's intersection in one row, and its union in another."""
    hits = confusion.diagonal()
    return np.array([hits, confusion.sum(axis=0) + confusion.sum(axis=1) - hits])


def _ious(totals: Statistics) -> list[float | None]:
    hits, unions = class_areas(totals["confusion"]) if "confusion" in totals else totals["class_areas"]
    return [ratio(hit, union) for hit, union in zip(hits.tolist(), unions.tolist(), strict=True)]
