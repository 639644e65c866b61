"""The outcome of scoring one submission."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics import bootstrap
from roadboard.metrics.metric import Metric
from roadboard.submission.info import SubmissionInfo

Scores = dict[str, float | None]
"""Values by metric name, unscaled: 0.5, not 50%. None where the ground truth cannot define one."""

Statistics = Mapping[str, NDArray[Any]]
"""Arrays by name, with a row for each sequence, from whose sums a track computes its metrics."""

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
    """Returns `part / whole`, or None if `whole` is 0."""
    return float(part / whole) if whole else None


@dataclass(frozen=True)
class Result:
    """The scores of one submission, as `score` returns them.

    Scores are unscaled (0.5, not 50%), and None where the ground truth cannot define one.

    Attributes:
        track: The track's name.
        truth_hash: The hash of the ground truth that it was scored against.
        metric_revision: The version of the track's metrics.
        metrics: The scores of the whole split, by metric name.
        sequences: The same for each sequence, by its name.
        statistics: The arrays behind the scores, with sequences in the order of `sequences`.
            docs/metrics.md gives their layout.
        info: What the file says about itself.
        frames: The number of images that were scored.
        ignored_frames: The number of images in the file that the split does not ask for.
        definitions: The track's metrics, with their labels and formats.
        combine_many: The track's function for the resamples, which are computed on first use.
        classes: Scores by class name, where the track has classes.
        counts: How much of the split some metrics rest on. As public as the totals.
        details: The track's other findings, such as curves, as JSON values. As secret as the ground truth.
        warnings: Sentences on what is valid but probably a mistake. They never depend on the ground truth.
        unit: What `sequences` holds: "sequence", or "image" for stills.
        undefined_metrics: The names of the metrics that this ground truth gives for no submission.
        resize: Whether the caller or the file declared predictions that cover the frame at another size.
        truth_path: The ground truth's folder, as it was given to `score`. Tables find names in it.
        submission_path: The same for the submission.

    Example:
        >>> result = roadboard.score("prepared", "mine.binproto")
        >>> print(result.metrics["wstq"], result.intervals["wstq"], result.classes["car"]["iou"])
    """

    track: str
    truth_hash: str
    metric_revision: int
    metrics: Scores
    sequences: dict[str, Scores]
    statistics: Statistics
    info: SubmissionInfo
    frames: int
    ignored_frames: int
    definitions: Sequence[Metric] = field(repr=False)
    combine_many: bootstrap.CombineMany = field(repr=False, compare=False)
    classes: dict[str, Scores] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    unit: str = "sequence"
    undefined_metrics: tuple[str, ...] = ()
    resize: bool = False
    truth_path: str = field(default="", compare=False)
    submission_path: str = field(default="", compare=False)

    @property
    def shown_metrics(self) -> list[Metric]:
        """The `definitions` of the metrics that this ground truth can give."""
        return [each for each in self.definitions if each.name not in self.undefined_metrics]

    @cached_property
    def resamples(self) -> bootstrap.Resamples | None:
        """The bootstrap's scores, with a row for each of `definitions`. None with too few sequences."""
        if len(self.sequences) < bootstrap.FEWEST_SEQUENCES:
            return None
        counts = bootstrap.multiplicities(self.truth_hash, len(self.sequences))
        return bootstrap.resample(self.definitions, self.combine_many, self.statistics, self.metrics, counts)

    @property
    def intervals(self) -> dict[str, bootstrap.Interval | None]:
        """Each metric's 95% interval as (low, high), or None where too few sequences define it."""
        if self.resamples is None:
            return dict.fromkeys(metric.name for metric in self.definitions)
        return {
            metric.name: bootstrap.interval(draws, self.metrics[metric.name], len(self.sequences), metric)
            for metric, draws in zip(self.definitions, self.resamples, strict=True)
        }

    def to_json(self) -> dict[str, Any]:
        """Returns what `roadboard score --json` prints: all but the statistics, ready for `json.dumps`."""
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
            "resize": self.resize,
            "info": asdict(self.info),
            "track": self.track,
            "truth_hash": self.truth_hash,
            "metric_revision": self.metric_revision,
            # Not the whole paths, since people share these files.
            "truth_name": Path(self.truth_path).name,
            "submission_name": Path(self.submission_path).name,
        }

    def save_statistics(self, path: str | PathLike[str]) -> None:
        """Writes the statistics, their version, the sequences' names and the resamples for `numpy.load`.

        Args:
            path: The .npz file to write.
        """
        arrays: dict[str, Any] = {"version": STATISTICS_VERSION, "sequences": list(self.sequences)}
        arrays.update(self.statistics)
        if self.resamples is not None:
            arrays["resamples"] = self.resamples
        with Path(path).open("wb") as file:
            np.savez_compressed(file, **arrays)
