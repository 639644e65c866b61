"""A result's details as tables."""

from collections.abc import Mapping
from typing import Any

from roadboard.metrics.metric import percent
from roadboard.tracks.diagnostics import Curve, Table


def findings(details: Mapping[str, Any]) -> list[Table | Curve]:
    return [
        *([_by_camera(details["cameras"])] if "cameras" in details else []),
        Table(
            "Most confused classes",
            "How much of a true class was given another.",
            ["True → predicted", "Share of the true class, %", "Pixels"],
            [
                [f"{pair['true']} → {pair['predicted']}", percent(pair["share"]), f"{pair['pixels']:,.0f}"]
                for pair in details["confusions"]
            ],
        ),
    ]


def _by_camera(cameras: Mapping[str, Any]) -> Table:
    return Table(
        "By camera",
        "Objects keep their ids across cameras, so association has no score per camera.",
        ["Camera", "mIoU, %", "Pixel accuracy, %"],
        [
            [name.replace("_", " ").capitalize(), percent(scores["miou"]), percent(scores["accuracy"])]
            for name, scores in cameras.items()
        ],
    )
