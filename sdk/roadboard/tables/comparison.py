"""Writes paired differences for a terminal."""

from collections.abc import Sequence

from roadboard.metrics.differences import Difference, PairedScores
from roadboard.metrics.metric import Metric
from roadboard.plain_text import one_line
from roadboard.tables.columns import Column
from roadboard.tables.text import paragraph, text_table

_MOST_ROWS = 30


def comparison_text(paired: PairedScores, names: Sequence[str], width: int) -> str:
    """The totals come last, where they are still on the screen."""
    blocks = []
    for breakdown in paired.breakdowns:
        rows = breakdown.extremes(_MOST_ROWS)
        labels = Column(breakdown.by.capitalize(), [row.name for row in rows], is_text=True)
        ahead = Column("Ahead", ["" if row.ahead is None else "AB"[row.ahead] for row in rows], is_text=True)
        figures = [*_figures([breakdown.metric] * len(rows), rows), ahead]
        blocks.append(paragraph(f"{breakdown.title}. {breakdown.summary(_MOST_ROWS)}", width))
        blocks.append(text_table([labels], figures, max(width, 200)))
    blocks.append("".join(f"{side}: {one_line(name)}\n" for side, name in zip("AB", names, strict=True)))
    metrics, rows = paired.columns, paired.differences
    headings = [metric.heading + " ↓" * (not metric.higher_is_better) for metric in metrics]
    figures = _figures(metrics, rows)
    if paired.has_intervals:
        ends = [
            m.format_difference_interval(row.interval or ()) for m, row in zip(metrics, rows, strict=True)
        ]
        figures.append(Column("95% interval", ends))
    figures.append(Column("Verdict", [row.verdict for row in rows], is_text=True))
    blocks.append(text_table([Column("Metric", headings, is_text=True)], figures, width))
    lower = "" if all(metric.higher_is_better for metric in metrics) else " ↓: lower is better."
    return "\n".join([*blocks, paragraph(paired.note + lower, width)])


def _figures(metrics: Sequence[Metric], rows: Sequence[Difference]) -> list[Column]:
    pairs = list(zip(metrics, rows, strict=True))
    return [
        Column("A", [metric.format(row.first) for metric, row in pairs]),
        Column("B", [metric.format(row.second) for metric, row in pairs]),
        Column("A - B", [metric.format_difference(row.difference) for metric, row in pairs]),
    ]
