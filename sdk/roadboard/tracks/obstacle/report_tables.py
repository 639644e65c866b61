"""A result's details as curves and tables."""

from collections.abc import Mapping
from typing import Any

from roadboard.metrics.metric import percent
from roadboard.tracks.diagnostics import Curve, Table
from roadboard.tracks.obstacle.thresholds import threshold_text


def findings(details: Mapping[str, Any]) -> list[Table | Curve]:
    curves = details["curves"]
    recalls = curves["recall"]
    # Average precision holds each threshold's precision over the recall that it gains.
    steps = zip([0.0, *recalls], recalls, curves["precision"], strict=False)
    return [
        Curve(
            "Precision against recall",
            "Over all thresholds. Its area is AuPRC.",
            "Recall",
            "Precision",
            [(recall, precision) for before, after, precision in steps for recall in (before, after)],
        ),
        Curve(
            "ROC curve",
            "On a log scale, since road pixels far outnumber obstacles'.",
            "False-positive rate",
            "True-positive rate",
            [(0.0, 0.0), *zip(curves["false_positive_rate"], recalls, strict=True), (1.0, 1.0)],
            is_logarithmic=True,
        ),
        Table(
            "Recall by obstacle size",
            f"Found means an sIoU of 50% or more. The masks' threshold is {threshold_text(details)}.",
            ["Size in pixels", "Obstacles", "Obstacles found, %", "Pixels found, %"],
            [
                [
                    f"{row['smallest']:,}" + (f" to {row['largest']:,}" if row["largest"] else " or more"),
                    *(f"{row['obstacles']:,}", percent(row["recall"]), percent(row["pixel_recall"])),
                ]
                for row in details["recall_by_size"]
                if row["obstacles"]
            ],
        ),
    ]
