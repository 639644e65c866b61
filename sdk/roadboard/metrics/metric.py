"""A metric's name, direction, range and format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

FEWEST_SEQUENCES = 5
"""A split with fewer has no intervals."""


@dataclass(frozen=True)
class Metric:
    """One figure that a track reports, and how to rank and show it.

    By default it is a plain number without bounds, and higher is better. Scores are stored, and given in
    JSON and CSV, as the track computes them. `scale`, `unit` and `decimals` only change how they are shown.

    Example:
        >>> error = Metric("mae", "MAE", "Mean absolute error.", higher_is_better=False, lowest=0, unit="m")
        >>> error.format(3.5), error.heading
        ('3.50', 'MAE (m)')
        >>> Metric.fraction("iou", "IoU", "Intersection over union.").format(0.5)
        '50.00'
    """

    name: str
    """Its key in JSON, CSV and the challenge file."""
    label: str
    """Its name on pages and in tables."""
    explanation: str
    """A sentence on what it measures."""
    higher_is_better: bool = True
    group: str | None = None
    """A name under which organizers can weigh it together with others."""
    is_part: bool = False
    """A part of another metric, which crowded tables leave out."""
    lowest: float | None = None
    highest: float | None = None
    """The range of its values, before `scale`. None where there is no bound."""
    scale: float = 1
    """A value is multiplied by this to be shown: 100 for percent."""
    unit: str = ""
    """Of a shown value, such as "%" or "m"."""
    decimals: int = 2
    """Of a shown value."""
    fewest_sequences: int | None = FEWEST_SEQUENCES
    """It has an interval only if so many sequences define it. With None, it never has one."""

    @classmethod
    def fraction(cls, name: str, label: str, explanation: str, **fields: Any) -> Self:
        """Returns a metric from 0 to 1 that is shown in percent. `fields` are any of the other fields."""
        defaults: dict[str, Any] = {"lowest": 0, "highest": 1, "scale": 100, "unit": "%"}
        return cls(name, label, explanation, **defaults | fields)

    @property
    def is_fraction(self) -> bool:
        return (self.lowest, self.highest) == (0, 1)

    @property
    def heading(self) -> str:
        """The label with its unit. Percent is left to `units_note`."""
        return self.label if self.unit in ("", "%") else f"{self.label} ({self.unit})"

    def format(self, value: float | None) -> str:
        """Returns a score as tables show it, without its unit: "3.50", or "n/a" for None."""
        return "n/a" if value is None else f"{self.scale * value:.{self.decimals}f}"

    def format_with_unit(self, value: float | None) -> str:
        """Returns a score for a sentence: "3.50 m". Percent is left to `units_note`."""
        has_unit = value is not None and self.unit not in ("", "%")
        return f"{self.format(value)} {self.unit}" if has_unit else self.format(value)

    def format_difference(self, difference: float | None) -> str:
        """Returns the difference of two scores with its sign: "+0.25"."""
        return "n/a" if difference is None else f"{self.scale * difference:+.{self.decimals}f}"

    def format_difference_interval(self, interval: Sequence[float]) -> str:
        """Returns "+0.10 to +0.90". An end gets more decimals where it would otherwise look like zero."""

        def text(end: float) -> str:
            decimals = self.decimals
            while end and not round(end, decimals):
                decimals += 1
            return f"{end or 0:+.{decimals}f}"

        return " to ".join(text(self.scale * end) for end in interval)

    def format_interval(self, interval: Sequence[float]) -> str:
        """Returns an interval in words: "3.10 to 3.90"."""
        return f"{self.format(interval[0])} to {self.format(interval[1])}"

    def format_compact_interval(self, interval: Sequence[float]) -> str:
        """Returns an interval for the line under a score, where percentages lose a decimal."""
        decimals = max(self.decimals - (self.unit == "%"), 0)
        low, high = (f"{self.scale * end:.{decimals}f}" for end in interval)
        return f"{low} to {high}" if interval[0] < 0 else f"{low}\N{EN DASH}{high}"

    def clip(self, value: float) -> float:
        """Returns the nearest value within the metric's range."""
        value = value if self.lowest is None else max(value, self.lowest)
        return value if self.highest is None else min(value, self.highest)


def units_note(metrics: Iterable[Metric]) -> str:
    """Returns a sentence that says which of a table's metrics are percentages, or "" if none is."""
    metrics = list(metrics)
    labels = [metric.label for metric in metrics if metric.unit == "%"]
    if not labels:
        return ""
    return "Scores are percentages." if len(labels) == len(metrics) else f"In percent: {', '.join(labels)}."


def percent(fraction: float | None) -> str:
    """Returns a share that is no metric, such as a class's share of the errors, as tables show it."""
    return Metric.fraction("", "", "").format(fraction)
