"""Rows of a board as a LaTeX table."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from roadboard.metrics.metric import Metric, units_note
from roadboard.tables import latex
from roadboard.tables.columns import MISSING, Column, interval_column, score_column
from roadboard_server.leaderboards.combined import CombinedBoard
from roadboard_server.leaderboards.combined_standings import CombinedEntry
from roadboard_server.leaderboards.entries import BoardEntry


def latex_table(
    title: str, columns: Sequence[Metric], entries: Sequence[BoardEntry], protocol: dict[str, str]
) -> str:
    """With the best of the given rows in bold."""
    unranked = {row for row, entry in enumerate(entries) if entry.unranked_for}
    facts = " ".join(f"{label}: {text}." for label, text in protocol.items())
    more = []
    if part := next((entry.part for entry in entries if entry.part), None):
        facts = f"Scores are of the {part} part of this split. {facts}"
    if part == "private":
        public = score_column(columns[0], [entry.public_score for entry in entries])
        moves = [f"{entry.rank_change:+}" if entry.rank_change else MISSING for entry in entries]
        more = [replace(public, heading=f"{columns[0].heading}, public part"), Column("Move", moves)]
    return _table(title, columns, entries, facts, unranked, more)


def combined_latex(title: str, board: CombinedBoard) -> str:
    metric, weights = board.columns[0], board.split_weights
    by_split = [
        replace(
            score_column(metric, [entry.splits[name].score for entry in board.entries]),
            heading=f"{metric.heading}, {name}",
        )
        for name in weights
    ]
    terms = ", ".join(f"{name} (weight {weight:g})" for name, weight in weights.items())
    parts = "".join(f" Scores on {name} are of its {part} part." for name, part in board.parts.items())
    return _table(title, board.columns, board.entries, f"Means over {terms}.{parts}", more=by_split)


def _team(entry: BoardEntry | CombinedEntry) -> str:
    return entry.team or (MISSING if entry.is_hidden else "baseline" if entry.baseline else "anonymous")


def _table(
    title: str,
    columns: Sequence[Metric],
    entries: Sequence[BoardEntry | CombinedEntry],
    facts: str,
    unranked: Collection[int] = (),
    more: Sequence[Column] = (),
) -> str:
    shown = [columns[0], *(metric for metric in columns[1:] if not metric.is_part)]
    teams = [_team(entry) for entry in entries]
    names = [
        Column("Rank", [str(entry.rank or MISSING) for entry in entries]),
        Column("Method", [entry.method for entry in entries], is_text=True),
        Column("Team", teams, is_text=True),
    ]
    figures = [
        score_column(metric, [entry.metrics[metric.name] for entry in entries], unranked=unranked)
        for metric in shown
    ]
    if any(entry.interval for entry in entries):
        figures.insert(1, interval_column(columns[0], [entry.interval for entry in entries]))
    if any(entry.is_verified for entry in entries):
        more = [*more, Column("Verified", ["yes" if entry.is_verified else MISSING for entry in entries])]
    units = "Scores in %." if all(metric.unit == "%" for metric in shown) else units_note(shown)
    return latex.latex_table(names, [*figures, *more], f"{title}. {units} {facts}")
