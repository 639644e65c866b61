"""The paired differences between two submissions' scores on one ground truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roadboard.metrics.intervals import Interval, difference_intervals, holds_zero
from roadboard.metrics.jackknife import Deviations
from roadboard.metrics.metric import Metric, units_note

_Scores = Mapping[str, float | None]


@dataclass(frozen=True)
class Side:
    """One submission's scores. It has deviations only for the metrics that have an interval."""

    metrics: _Scores
    deviations: Mapping[str, Deviations]
    interval_note: str
    classes: Mapping[str, _Scores]
    sequences: Mapping[str, _Scores]


@dataclass(frozen=True)
class Difference:
    name: str
    first: float | None
    second: float | None
    difference: float | None
    """The first less the second."""
    interval: Interval | None
    """95%, and paired. Only the totals have one."""
    ahead: int | None
    """0 or 1 for the better one. Null if they are equal, or if the interval holds 0."""

    @property
    def verdict(self) -> str:
        """Only an interval can make one of them "better"."""
        if self.ahead is not None:
            return f"{'AB'[self.ahead]} is {'better' if self.interval else 'ahead'}"
        return "" if self.difference is None else "Not significant" if self.difference else "Equal"


@dataclass(frozen=True)
class Breakdown:
    by: str
    metric: Metric
    rows: list[Difference]
    """From the first's largest lead to the second's."""

    @property
    def title(self) -> str:
        return f"{self.metric.heading} by {self.by}"

    def extremes(self, most: int) -> list[Difference]:
        """At most so many rows, from both ends."""
        return self.rows if len(self.rows) <= most else self.rows[: most // 2] + self.rows[-(most // 2) :]

    def summary(self, most: int) -> str:
        """The words over a table of `extremes(most)`."""
        first, second = (sum(row.ahead == side for row in self.rows) for side in (0, 1))
        wins = f"A is ahead in {first:,} and B in {second:,} of {len(self.rows):,}."
        if len(self.rows) <= most:
            return wins
        half = most // 2
        return (
            f"{wins} The table shows the {half} rows that favour A most, and the {half} that favour B most."
        )


@dataclass(frozen=True)
class PairedScores:
    sequence_count: int
    unit: str
    """What that counts: `sequence`, or `image` for stills."""
    columns: list[Metric]
    differences: list[Difference]
    breakdowns: list[Breakdown]
    interval_note: str
    """What the intervals rest on, and why some metrics have none."""

    @property
    def has_intervals(self) -> bool:
        return any(row.interval for row in self.differences)

    @property
    def reaches(self) -> dict[tuple[str, float], float]:
        """How far from zero an axis of the differences must go, for each unit and scale."""
        reaches: dict[tuple[str, float], float] = {}
        for metric, row in zip(self.columns, self.differences, strict=True):
            key, ends = (metric.unit, metric.scale), (*(row.interval or ()), row.difference or 0)
            reaches[key] = max(reaches.get(key, 0), *map(abs, ends))
        return {key: reach or 1 / key[1] for key, reach in reaches.items()}

    @property
    def note(self) -> str:
        """Says how far the differences can be trusted."""
        sentences = [units_note(self.columns)]
        if self.has_intervals:
            sentences.append(
                "A difference is significant when its paired 95% interval excludes zero, which can happen "
                "even if the two submissions' own intervals overlap."
            )
        sentences.append(self.interval_note)
        if not all(row.interval for row in self.differences):
            sentences.append("Without an interval, a lead could be due to chance.")
        return " ".join(filter(None, sentences))


def pair_scores(
    first: Side,
    second: Side,
    columns: Sequence[Metric],
    class_metrics: Sequence[Metric],
    sequence_metric: Metric,
    sequence_count: int,
    unit: str,
) -> PairedScores:
    """Both must have been scored against one ground truth, since only then do their deviations pair."""
    differences, is_any_constant = [], False
    for metric in columns:
        name, interval = metric.name, None
        gap = _difference(name, metric, first.metrics, second.metrics).difference
        if gap is not None and name in first.deviations and name in second.deviations:
            paired = first.deviations[name] - second.deviations[name]
            [interval] = difference_intervals([gap], paired[None], metric)
            is_any_constant |= interval is None
        differences.append(_difference(name, metric, first.metrics, second.metrics, interval))
    breakdowns = [_breakdown("class", metric, first.classes, second.classes) for metric in class_metrics]
    breakdowns.append(_breakdown(unit, sequence_metric, first.sequences, second.sequences))
    filled = [each for each in breakdowns if each.rows]
    note = min(first, second, key=lambda side: len(side.deviations)).interval_note
    if is_any_constant:
        note = f"{note} A difference that is the same on every {unit} has no interval.".strip()
    return PairedScores(sequence_count, unit, list(columns), differences, filled, note)


def _breakdown(
    by: str, metric: Metric, first: Mapping[str, _Scores], second: Mapping[str, _Scores]
) -> Breakdown:
    rows = (_difference(name, metric, scores, second.get(name, {})) for name, scores in first.items())
    sign = -1 if metric.higher_is_better else 1
    known = [row for row in rows if row.difference is not None]
    return Breakdown(by, metric, sorted(known, key=lambda row: sign * (row.difference or 0)))


def _difference(
    name: str, metric: Metric, first: _Scores, second: _Scores, interval: Interval | None = None
) -> Difference:
    own, other = first.get(metric.name), second.get(metric.name)
    gap = None if own is None or other is None else own - other
    is_clear = gap and not (interval and holds_zero(interval))
    ahead = int((gap > 0) != metric.higher_is_better) if gap and is_clear else None
    return Difference(name, own, other, gap, interval, ahead)
