"""A table as columns of text, which every format writes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from roadboard.metrics.metric import Metric

MISSING = "\N{EN DASH}"


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]
    is_text: bool = False
    """Names are aligned to the left, and figures to the right."""
    group: str = ""
    """The heading that it shares with its neighbours."""
    best: Collection[int] = ()
    """The rows in bold."""
    is_attached: bool = False
    """It means nothing without the column before it."""


def score_column(
    metric: Metric, scores: Sequence[float | None], group: str = "", unranked: Collection[int] = ()
) -> Column:
    """All that look like the best score are best, unless their row is `unranked`."""
    ranked = {row: score for row, score in enumerate(scores) if score is not None and row not in unranked}
    best = metric.format((max if metric.higher_is_better else min)(ranked.values(), default=None))
    cells = [MISSING if score is None else metric.format(score) for score in scores]
    heading = f"{metric.heading} {'↑' if metric.higher_is_better else '↓'}"
    return Column(heading, cells, group=group, best={row for row in ranked if cells[row] == best})


def interval_column(metric: Metric, intervals: Sequence[Sequence[float] | None], group: str = "") -> Column:
    def text(ends: Sequence[float]) -> str:
        # A dash next to a minus sign could not be read.
        return metric.format_interval(ends) if ends[0] < 0 else "\N{EN DASH}".join(map(metric.format, ends))

    return Column(
        "95% interval", [text(ends) if ends else "" for ends in intervals], group=group, is_attached=True
    )


def groups_of(columns: Sequence[Column]) -> list[tuple[str, list[Column]]]:
    return [(group, list(members)) for group, members in groupby(columns, lambda column: column.group)]


def side_by_side(
    names: Sequence[Column], figures: Sequence[Column], fits: Callable[[list[Column]], bool]
) -> list[list[Column]]:
    """Splits a wide table into parts that each begin with `names`. A group stays whole if it can."""
    parts = [list(names)]
    for _, members in groups_of(figures):
        for piece in [members] if fits([*names, *members]) else _with_attached(members):
            if len(parts[-1]) > len(names) and not fits([*parts[-1], *piece]):
                parts.append(list(names))
            parts[-1] += piece
    return parts


def _with_attached(columns: Sequence[Column]) -> list[list[Column]]:
    pieces: list[list[Column]] = []
    for column in columns:
        if not column.is_attached:
            pieces.append([])
        pieces[-1].append(column)
    return pieces
