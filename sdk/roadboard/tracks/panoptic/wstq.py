"""wSTQ from the sequences' statistics. docs/metrics.md has the definition."""

import math

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.panoptic.classes import CLASS_NAMES, THINGS
from roadboard.tracks.result import Scores, Statistics, ratio

_Floats = NDArray[np.float64]


def scores(totals: Statistics) -> Scores:
    tracks = float(totals["track_counts"].sum())
    waq = math.fsum(totals["aq_sums"]) / tracks if tracks else 0.0
    miou = mean_iou(totals["confusion"])
    return {"wstq": None if miou is None else math.sqrt(waq * miou), "waq": waq, "miou": miou}


def mean_iou(confusion: _Floats) -> float | None:
    ious = [iou for iou in _ious(confusion) if iou is not None]
    return math.fsum(ious) / len(ious) if ious else None


def class_scores(totals: Statistics) -> dict[str, Scores]:
    classes: dict[str, Scores] = {
        name: {"iou": iou} for name, iou in zip(CLASS_NAMES, _ious(totals["confusion"]), strict=True)
    }
    for thing in THINGS:
        classes[CLASS_NAMES[thing]]["aq"] = ratio(totals["aq_sums"][thing], totals["track_counts"][thing])
    return classes


def _ious(confusion: _Floats) -> list[float | None]:
    hits = confusion.diagonal()
    unions = confusion.sum(axis=0) + confusion.sum(axis=1) - hits
    return [ratio(hit, union) for hit, union in zip(hits.tolist(), unions.tolist(), strict=True)]
