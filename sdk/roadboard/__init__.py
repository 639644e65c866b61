"""Exact, fast scoring of driving-video segmentation. docs/scoring.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING

from roadboard.errors import InvalidArrays, InvalidLabels, InvalidSubmission, RoadboardError, SiteError

if TYPE_CHECKING:
    from roadboard.api.arguments import open_truth
    from roadboard.api.checking import check
    from roadboard.api.comparing import Comparison, compare
    from roadboard.api.importing import import_labels
    from roadboard.api.reporting import illustrate, save_pictures, write_report
    from roadboard.api.scoring import combine, score
    from roadboard.api.subsetting import subset
    from roadboard.api.tabulating import table
    from roadboard.array_metrics.obstacle import ObstacleMetric
    from roadboard.array_metrics.panoptic import PanopticMetric
    from roadboard.array_metrics.pictures import draw_obstacles, draw_panoptic
    from roadboard.client.client import Client
    from roadboard.dataset.truth import Truth
    from roadboard.submission.info import SubmissionInfo
    from roadboard.submission.reader import Receipt
    from roadboard.tracks.obstacle.pack import pack
    from roadboard.tracks.obstacle.writer import ObstacleWriter
    from roadboard.tracks.panoptic.writer import PanopticWriter
    from roadboard.tracks.result import Result
else:
    # Loaded on first use, so that `roadboard --help` does not wait for NumPy.
    _MODULES = {
        "check": "api.checking",
        "combine": "api.scoring",
        "compare": "api.comparing",
        "draw_obstacles": "array_metrics.pictures",
        "draw_panoptic": "array_metrics.pictures",
        "illustrate": "api.reporting",
        "import_labels": "api.importing",
        "open_truth": "api.arguments",
        "save_pictures": "api.reporting",
        "score": "api.scoring",
        "subset": "api.subsetting",
        "table": "api.tabulating",
        "write_report": "api.reporting",
        "pack": "tracks.obstacle.pack",
        "Client": "client.client",
        "Comparison": "api.comparing",
        "ObstacleMetric": "array_metrics.obstacle",
        "ObstacleWriter": "tracks.obstacle.writer",
        "PanopticMetric": "array_metrics.panoptic",
        "PanopticWriter": "tracks.panoptic.writer",
        "Receipt": "submission.reader",
        "Result": "tracks.result",
        "SubmissionInfo": "submission.info",
        "Truth": "dataset.truth",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'roadboard' has no attribute {name!r}")
        return getattr(import_module(f"roadboard.{_MODULES[name]}"), name)


__all__ = [
    "Client",
    "Comparison",
    "InvalidArrays",
    "InvalidLabels",
    "InvalidSubmission",
    "ObstacleMetric",
    "ObstacleWriter",
    "PanopticMetric",
    "PanopticWriter",
    "Receipt",
    "Result",
    "RoadboardError",
    "SiteError",
    "SubmissionInfo",
    "Truth",
    "check",
    "combine",
    "compare",
    "draw_obstacles",
    "draw_panoptic",
    "illustrate",
    "import_labels",
    "open_truth",
    "pack",
    "save_pictures",
    "score",
    "subset",
    "table",
    "write_report",
]
