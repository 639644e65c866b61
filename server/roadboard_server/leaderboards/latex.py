"""Rows of a board as a LaTeX table."""

from collections.abc import Sequence

from roadboard.metrics.metric import Metric, units_note
from roadboard.tables import latex
from roadboard.tables.columns import MISSING, Column, interval_column, score_column
from roadboard_server.leaderboards.entries import BoardEntry


def latex_table(
    title: str, columns: Sequence[Metric], entries: Sequence[BoardEntry], protocol: dict[str, str]
) -> str:
    """With the best of the given rows in bold."""
    shown = [columns[0], *(metric for metric in columns[1:] if not metric.is_part)]
    teams = [entry.team or ("baseline" if entry.baseline else "anonymous") for entry in entries]
    names = [
        Column("Rank", [str(entry.rank or MISSING) for entry in entries]),
        Column("Method", [entry.method for entry in entries], is_text=True),
        Column("Team", teams, is_text=True),
    ]
    unranked = {row for row, entry in enumerate(entries) if entry.unranked_for}
    figures = [
        score_column(metric, [entry.metrics[metric.name] for entry in entries], unranked=unranked)
        for metric in shown
    ]
    if any(entry.interval for entry in entries):
        figures.insert(1, interval_column(columns[0], [entry.interval for entry in entries]))
    facts = " ".join(f"{label}: {text}." for label, text in protocol.items())
    units = "Scores in %." if all(metric.unit == "%" for metric in shown) else units_note(shown)
    return latex.latex_table(names, figures, f"{title}. {units} {facts}")
