"""Lays out line charts in percent of their area, so that their text keeps its size on any screen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from roadboard.metrics.metric import Metric, percent
from roadboard.tracks.diagnostics import Curve

Ticks = list[tuple[float, str]]

_LOWEST_RATE = 1e-6
_TABLE_ROWS = 11


@dataclass(frozen=True)
class Chart:
    description: str
    x_label: str
    y_label: str
    x_ticks: Ticks
    y_ticks: Ticks
    line: list[tuple[float, float]]
    """From the left and from the top."""
    marks: list[tuple[float, float, str]]
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    """The same as a table."""


def _round_range(low: float, high: float) -> tuple[float, float, list[float]]:
    """An axis for these values, and its ticks."""
    rough = (high - low) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return first * step, last * step, [step * number for number in range(first, last + 1)]


def curve_chart(curve: Curve) -> Chart:
    quarters = [(25.0 * number, str(25 * number)) for number in range(5)]
    xs, x_ticks = [100 * x for x, _ in curve.points], quarters
    if curve.is_logarithmic:
        lowest = max(min((x for x, _ in curve.points if x), default=0.01), _LOWEST_RATE)
        decades = max(2, 2 * math.ceil(-math.log10(lowest) / 2))
        xs = [100 * max(0, 1 + math.log10(max(x, _LOWEST_RATE)) / decades) for x, _ in curve.points]
        x_ticks = [
            (100 * (1 - n / decades), f"{10.0 ** (2 - n):g}")
            for n in range(0, decades + 1, 1 + (decades > 2))
        ]
    last = len(curve.points) - 1
    samples = [
        curve.points[n] for n in sorted({round(last * row / (_TABLE_ROWS - 1)) for row in range(_TABLE_ROWS)})
    ]
    rows = [[f"{100 * x:.4g}", percent(y)] for x, y in samples]
    return Chart(
        description=f"{curve.y_label} goes from {rows[0][1]}% to {rows[-1][1]}% "
        f"as {curve.x_label.lower()} goes from {rows[0][0]}% to {rows[-1][0]}%.",
        x_label=f"{curve.x_label}, %",
        y_label=f"{curve.y_label}, %",
        x_ticks=x_ticks,
        y_ticks=[(100 - place, text) for place, text in quarters],
        line=[(x, 100 - 100 * y) for x, (_, y) in zip(xs, curve.points, strict=True)],
        marks=[],
        headings=[f"{curve.x_label}, %", f"{curve.y_label}, %"],
        rows=rows,
    )


def record_chart(metric: Metric, records: Sequence[tuple[datetime, float, str]], end: datetime) -> Chart:
    """Steps through the time, score and method of each change of the lead."""
    start, scores = records[0][0], [score for _, score, _ in records]
    span = max(end - start, timedelta(seconds=2))
    margin = 50 * 10.0**-metric.decimals / metric.scale
    low, high, ticks = _round_range(metric.clip(min(scores) - margin), metric.clip(max(scores) + margin))
    pattern = (
        "%Y-%m-%d"
        if span > timedelta(days=3)
        else "%b %d, %H:%M"
        if span > timedelta(minutes=5)
        else "%H:%M:%S"
    )
    rows = [[f"{time:%Y-%m-%d %H:%M} UTC", method, metric.format(score)] for time, score, method in records]
    marks = [
        (100 * ((time - start) / span), 100 * (high - score) / (high - low), ", ".join(row))
        for (time, score, _), row in zip(records, rows, strict=True)
    ]
    ends = [*(x for x, _, _ in marks[1:]), 100]
    return Chart(
        description=f"The best {metric.label} went from {rows[0][2]} on {rows[0][0]} "
        f"to {rows[-1][2]} on {rows[-1][0]}.",
        x_label="Date (UTC)",
        y_label=f"{metric.label}, {metric.unit}" if metric.unit else metric.label,
        x_ticks=[(place, f"{start + span * place / 100:{pattern}}") for place in (0, 50, 100)],
        y_ticks=[(100 * (high - tick) / (high - low), f"{metric.scale * tick:.6g}") for tick in ticks],
        line=[point for (x, y, _), until in zip(marks, ends, strict=True) for point in ((x, y), (until, y))],
        marks=marks,
        headings=["In the lead from", "Method", metric.heading],
        rows=rows,
    )
