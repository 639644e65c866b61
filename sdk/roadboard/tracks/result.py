"""The outcome of scoring one submission."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics import jackknife
from roadboard.metrics.intervals import Interval, interval_note, score_interval
from roadboard.metrics.jackknife import Deviations, Groups, Resamples
from roadboard.metrics.metric import FEWEST_SEQUENCES, Metric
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


def read_statistics(path: Path) -> tuple[list[str], Statistics]:
    """The sequences' names and the statistics that `Result.save_statistics` wrote."""
    with np.load(path) as file:
        own = [name for name in file if name not in ("version", "sequences", "deviations", "resamples")]
        return file["sequences"].tolist(), {name: file[name] for name in own}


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
        leave_out: The track's function behind the intervals, which are computed on first use.
        classes: Scores by class name, where the track has classes.
        counts: How much of the split some metrics rest on. As public as the totals.
        details: The track's other findings, such as curves, as JSON values. As secret as the ground truth.
        warnings: Sentences on what is valid but probably a mistake. They never depend on the ground truth.
        unit: What `sequences` holds: "sequence", or "image" for stills.
        clusters: For each sequence, a name that it shares with those that are alike, such as its context.
            Empty if all are independent.
        cluster_unit: What such a name stands for.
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
    leave_out: Callable[[Statistics, Groups], list[Scores]] = field(repr=False, compare=False)
    classes: dict[str, Scores] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    unit: str = "sequence"
    undefined_metrics: tuple[str, ...] = ()
    resize: bool = False
    truth_path: str = field(default="", compare=False)
    submission_path: str = field(default="", compare=False)
    clusters: Sequence[str] = ()
    cluster_unit: str = ""

    @property
    def shown_metrics(self) -> list[Metric]:
        """The `definitions` of the metrics that this ground truth can give."""
        return [each for each in self.definitions if each.name not in self.undefined_metrics]

    @cached_property
    def deviations(self) -> dict[str, Deviations]:
        """How far each metric moves without each group of sequences. Empty with too few sequences."""
        clusters = self.clusters or list(self.sequences)
        if len(set(clusters)) < FEWEST_SEQUENCES:
            return {}
        sums = self.leave_out(self.statistics, jackknife.deal(self.truth_hash, clusters))
        return {
            metric.name: jackknife.deviations_of(np.array([each[metric.name] for each in sums], float))
            for metric in self.definitions
        }

    @property
    def resamples(self) -> Resamples | None:
        """1,000 scores that other such splits might give, for each of `definitions` with an interval."""
        if not self.deviations:
            return None
        rows = np.full((len(self.definitions), jackknife.RESAMPLES), np.nan, np.float32)
        for row, metric in zip(rows, self.definitions, strict=True):
            if self.intervals[metric.name] and (score := self.metrics[metric.name]) is not None:
                draws = jackknife.resamples_of(score, self.deviations[metric.name])
                row[:] = draws.clip(metric.clip(-np.inf), metric.clip(np.inf))
        return rows

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        """Each metric's 95% interval as (low, high). Where one is None, `interval_note` says why."""
        return {
            metric.name: score_interval(self.metrics.get(metric.name), self.deviations[metric.name], metric)
            if self.deviations and self._is_well_defined(metric)
            else None
            for metric in self.definitions
        }

    @property
    def interval_note(self) -> str:
        """Sentences on what the intervals rest on, and why some metrics have none. Empty if all is usual."""
        count = len(set(self.clusters or self.sequences))
        unknown = self.unknown_intervals
        known = [each for each in self._without_interval if each not in unknown]
        constant = [each for each in known if self._is_well_defined(each)]
        too_few = [each for each in known if each not in constant]
        are_clusters = count < len(self.sequences)
        unit = self.cluster_unit if are_clusters else self.unit
        return interval_note(count, unit, are_clusters, too_few, constant, unknown)

    @property
    def unknown_intervals(self) -> list[Metric]:
        """The metrics that have no interval because the statistics are from an older release."""
        lacking = self._without_interval if self.deviations else []
        return [metric for metric in lacking if np.isnan(self.deviations[metric.name]).all()]

    @property
    def _without_interval(self) -> list[Metric]:
        scored = (metric for metric in self.shown_metrics if self.metrics.get(metric.name) is not None)
        return [metric for metric in scored if not self.intervals[metric.name]]

    def _is_well_defined(self, metric: Metric) -> bool:
        clusters = self.clusters or list(self.sequences)
        scores = zip(clusters, self.sequences.values(), strict=True)
        defining = {cluster for cluster, own in scores if own.get(metric.name) is not None}
        # Some metrics, such as a correlation, take several sequences to define.
        return len(defining or set(clusters)) >= (metric.fewest_sequences or np.inf)

    def to_json(self) -> dict[str, Any]:
        """Returns what `roadboard score --json` prints: all but the statistics, ready for `json.dumps`."""
        return {
            "metrics": self.metrics,
            "intervals": dict(self.intervals),
            "interval_note": self.interval_note,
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
        """Writes the statistics, their version, the sequences' names, the deviations and the resamples.

        Args:
            path: The .npz file to write, for `numpy.load`.
        """
        arrays: dict[str, Any] = {"version": STATISTICS_VERSION, "sequences": list(self.sequences)}
        arrays.update(self.statistics)
        if self.deviations:
            arrays |= {"deviations": list(self.deviations.values()), "resamples": self.resamples}
        with Path(path).open("wb") as file:
            np.savez_compressed(file, **arrays)
