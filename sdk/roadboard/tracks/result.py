"""The outcome of scoring one submission."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics import bootstrap
from roadboard.metrics.metric import Metric
from roadboard.submission.info import SubmissionInfo

Scores = dict[str, float | None]
"""Fractions by metric name; None where the labels cannot define one."""

Statistics = Mapping[str, NDArray[Any]]
"""Arrays from which a track's `combine` makes scores. See docs/metrics.md for their layout."""

STATISTICS_VERSION = 1


def pooled(statistics: Statistics, multiplicities: Sequence[int]) -> Statistics:
    """The sum of the sequences' rows, each taken so many times."""
    counts = np.asarray(multiplicities, np.float64)
    # Not a matrix product, whose rounding differs between machines.
    return {
        name: (rows * counts.reshape(-1, *[1] * (rows.ndim - 1))).sum(axis=0)
        for name, rows in statistics.items()
    }


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


@dataclass(frozen=True)
class Result:
    track: str
    truth_hash: str
    metric_revision: int
    metrics: Scores
    sequences: dict[str, Scores]
    statistics: Statistics
    """Sequences stand in the order of `sequences`."""
    info: SubmissionInfo
    frames: int
    ignored_frames: int
    """Frames in the file that the split does not ask for."""
    definitions: Sequence[Metric] = field(repr=False)
    """The track's metrics, with their labels and formats."""
    combine_many: bootstrap.CombineMany = field(repr=False, compare=False)
    """The track's, for the resamples. They are computed only when they are asked for."""
    classes: dict[str, Scores] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    """How much of the split some metrics rest on. As public as the totals."""
    details: dict[str, Any] = field(default_factory=dict)
    """The track's other findings, as JSON. As secret as the labels."""
    warnings: tuple[str, ...] = ()
    """What is valid, and probably a mistake. They never depend on the labels."""
    unit: str = "sequence"
    """What `sequences` holds: for stills, "image"."""
    undefined_metrics: tuple[str, ...] = ()
    """Those that this truth gives for no submission."""

    @property
    def shown_metrics(self) -> list[Metric]:
        return [each for each in self.definitions if each.name not in self.undefined_metrics]

    @cached_property
    def resamples(self) -> bootstrap.Resamples | None:
        """A row of resampled scores for each of the track's metrics, or None with too few sequences."""
        if len(self.sequences) < bootstrap.FEWEST_SEQUENCES:
            return None
        counts = bootstrap.multiplicities(self.truth_hash, len(self.sequences))
        return bootstrap.resample(self.definitions, self.combine_many, self.statistics, self.metrics, counts)

    @property
    def intervals(self) -> dict[str, bootstrap.Interval | None]:
        """Each metric's 95% interval."""
        if self.resamples is None:
            return dict.fromkeys(metric.name for metric in self.definitions)
        return {
            metric.name: bootstrap.interval(draws, self.metrics[metric.name], len(self.sequences), metric)
            for metric, draws in zip(self.definitions, self.resamples, strict=True)
        }

    def to_json(self) -> dict[str, Any]:
        """Everything but the statistics."""
        return {
            "metrics": self.metrics,
            "intervals": self.intervals,
            "classes": self.classes,
            "sequences": self.sequences,
            "unit": self.unit,
            "counts": self.counts,
            "details": self.details,
            "frames": self.frames,
            "ignored_frames": self.ignored_frames,
            "warnings": list(self.warnings),
            "info": asdict(self.info),
            "track": self.track,
            "truth_hash": self.truth_hash,
            "metric_revision": self.metric_revision,
        }

    def save_statistics(self, path: Path) -> None:
        """Writes the statistics, their version, the sequences' names and the resamples for `numpy.load`."""
        arrays: dict[str, Any] = {"version": STATISTICS_VERSION, "sequences": list(self.sequences)}
        arrays.update(self.statistics)
        if self.resamples is not None:
            arrays["resamples"] = self.resamples
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)
