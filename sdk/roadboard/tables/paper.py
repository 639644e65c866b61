"""Arranges results with methods as rows and data sets as groups of columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from roadboard.errors import RoadboardError
from roadboard.metrics.metric import Metric, units_note
from roadboard.tables.columns import Column, interval_column, score_column
from roadboard.tables.latex import latex_table
from roadboard.tables.markdown import markdown_table
from roadboard.tables.saved_results import SavedResult
from roadboard.tables.spreadsheet import csv_text
from roadboard.tables.text import paragraph, text_table


@dataclass(frozen=True)
class _Scores:
    """One metric on one data set, for each method."""

    data_set: str
    metric: Metric
    values: list[float | None]
    intervals: list[Sequence[float] | None]


class PaperTable:
    """Rows and groups are in the order of the results."""

    def __init__(
        self,
        results: Sequence[tuple[str, str, SavedResult]],
        metrics: Sequence[str],
        intervals: bool,
        caption: str,
    ) -> None:
        """`results` has each one's method and data set. No `metrics` means the main ones."""
        self._methods = list(dict.fromkeys(method for method, _, _ in results))
        self._has_intervals = intervals
        chosen = _metric_names(metrics, [metric for _, _, each in results for metric in each.definitions])
        self._scores = []
        for data_set, by_method in _cells(results).items():
            scores = list(self._scores_on(data_set, by_method, chosen))
            if not scores:
                raise RoadboardError(
                    f'"{data_set}" has no scores in these metrics. Choose one that it has too.'
                )
            self._scores += scores
        self._names = [Column("Method", self._methods, is_text=True)]
        self._caption = f"{caption} {units_note(dict.fromkeys(each.metric for each in self._scores))}".strip()
        if intervals and not all(any(each.intervals) for each in self._scores):
            self._caption += " A score has no interval where none would be reliable."

    def _scores_on(
        self, data_set: str, by_method: Mapping[str, SavedResult], chosen: Sequence[str]
    ) -> Iterator[_Scores]:
        known = {metric.name: metric for metric in next(iter(by_method.values())).definitions}
        rows = [by_method.get(method) for method in self._methods]
        for name in chosen or [name for name, metric in known.items() if not metric.is_part]:
            values = [each.metrics.get(name) if each else None for each in rows]
            if name in known and any(value is not None for value in values):
                yield _Scores(
                    data_set,
                    known[name],
                    values,
                    [each.intervals.get(name) if each else None for each in rows],
                )

    def _figures(self) -> list[Column]:
        columns = []
        for each in self._scores:
            columns.append(score_column(each.metric, each.values, each.data_set))
            if self._has_intervals and any(each.intervals):
                columns.append(interval_column(each.metric, each.intervals, each.data_set))
        return columns

    def text(self, width: int, bold: bool) -> str:
        note = paragraph(f"{self._caption} The best in each column has a *.", width)
        return f"{text_table(self._names, self._figures(), width, bold)}\n{note}"

    def markdown(self) -> str:
        return markdown_table([*self._names, *self._figures()], f"{self._caption} The best are in bold.")

    def latex(self) -> str:
        return latex_table(self._names, self._figures(), f"{self._caption} The best are in bold.")

    def csv(self) -> str:
        """Unscaled and unrounded, as a site's CSV is."""
        columns: list[tuple[str, Sequence[object]]] = [("method", self._methods)]
        for each in self._scores:
            columns.append((name := f"{each.data_set}.{each.metric.name}", each.values))
            if self._has_intervals:
                for end, suffix in enumerate(("low", "high")):
                    columns.append((f"{name}_{suffix}", [ends and ends[end] for ends in each.intervals]))
        return csv_text([name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True))


def _metric_names(wanted: Sequence[str], definitions: Sequence[Metric]) -> list[str]:
    """People also write a metric as tables show it, such as "AuPRC"."""
    names = {
        getattr(each, field).casefold(): each.name for field in ("label", "name") for each in definitions
    }
    for name in wanted:
        if name.casefold() not in names:
            known = ", ".join(dict.fromkeys(each.name for each in definitions))
            raise RoadboardError(f'There is no metric "{name}". Choose from: {known}.')
    return list(dict.fromkeys(names[name.casefold()] for name in wanted))


def _cells(results: Sequence[tuple[str, str, SavedResult]]) -> dict[str, dict[str, SavedResult]]:
    cells: dict[str, dict[str, SavedResult]] = {}
    for method, data_set, result in results:
        by_method = cells.setdefault(data_set, {})
        first = next(iter(by_method.values()), result)
        if first.benchmark != result.benchmark:
            cause = (
                "with different revisions of the metrics"
                if first.truth_hash == result.truth_hash
                else "against different labels or settings"
            )
            raise RoadboardError(
                f'{first.origin} and {result.origin} cannot share the columns of "{data_set}", since they '
                f"were scored {cause}. Score them alike, or give their data sets different names."
            )
        if method in by_method and by_method[method].origin == result.origin:
            raise RoadboardError(f"{result.origin} is given twice.")
        if method in by_method:
            raise RoadboardError(
                f'{by_method[method].origin} and {result.origin} are both results of "{method}" on '
                f'"{data_set}". Leave one out, or rename it, as with --method "{result.origin}=NAME".'
            )
        by_method[method] = result
    return cells
