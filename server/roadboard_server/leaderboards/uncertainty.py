"""Ranges of ranks. Sorting each resample is costly, so one sorting serves many versions of a board."""

import threading
from collections.abc import Sequence
from typing import Generic

import numpy as np

from roadboard.metrics.bootstrap import Resamples
from roadboard.metrics.metric import Metric
from roadboard.metrics.rank_bootstrap import RankBootstrap, Ranks, adjust_ranks, rank_ranges
from roadboard_server.leaderboards.ranked_rows import RankedRows, Row

RankUncertainty = tuple[tuple[int, int] | None, bool | None]

_COMPARISONS_PER_SORTED_ROW = 25
"""Sorting a row takes as long as comparing so many pairs of rows."""
_MOST_UNSORTED_WHEN_IDLE = 32
_ROWS_AT_ONCE = 2000
_MOST_REMEMBERED = 500


def _draws(metric: Metric, rows: list[Row]) -> list[Resamples]:
    draws = [row.resamples for row in rows if row.resamples is not None]
    return draws if metric.higher_is_better else [-each for each in draws]


class _Sorting(Generic[Row]):
    """Of one version of a board. Later ones mostly ask for the same rows, so it remembers their ranks."""

    def __init__(self, metric: Metric, rows: RankedRows[Row]) -> None:
        self._metric, self.rows = metric, rows
        self._field = RankBootstrap(_draws(metric, rows.at(range(rows.ranked))))
        self._remembered: dict[int, Ranks] = {}

    def ranks(self, rows: list[Row]) -> Ranks:
        if len(rows) > _MOST_REMEMBERED:
            return self._field.ranks(_draws(self._metric, rows))
        known = self._remembered
        if new := [row for row in rows if row.serial not in known]:
            found = self._field.ranks(_draws(self._metric, new))
            known = known | {row.serial: own for row, own in zip(new, found, strict=True)}
            self._remembered = known if len(known) <= _MOST_REMEMBERED else {}
        return np.stack([known[row.serial] for row in rows])


class Uncertainty(Generic[Row]):
    def __init__(
        self, metric: Metric, rows: RankedRows[Row], sequences: int, earlier: "Uncertainty[Row] | None" = None
    ) -> None:
        self._metric, self._rows, self._sequences = metric, rows, sequences
        self._is_whole = bool(rows.ranked and rows["has resamples"][: rows.ranked].all())
        self._sorted: _Sorting[Row] | None = earlier._sorted if earlier else None
        self._comparisons: int = earlier._comparisons if earlier else 0
        self._known: dict[int, RankUncertainty] = {}
        self._lock = threading.Lock()

    def of(self, places: Sequence[int]) -> list[RankUncertainty]:
        """Each one's range of ranks, and whether it is level with the leader."""
        ranks = self._rows.ranks
        new = [place for place in places if self._is_whole and ranks[place] and place not in self._known]
        for start in range(0, len(new), _ROWS_AT_ONCE):
            self._work_out(new[start : start + _ROWS_AT_ONCE])
        return [self._known.get(place, (None, None)) for place in places]

    def prepare(self) -> None:
        """Sorts now, if a view would soon have to."""
        with self._lock:
            if self._is_whole and (
                self._sorted is None or sum(map(len, self._unsorted())) > _MOST_UNSORTED_WHEN_IDLE
            ):
                self._sort()

    def _work_out(self, places: list[int]) -> None:
        with self._lock:
            removed, added = self._unsorted()
            # Sorts again once doing without has cost as much, which keeps the mean cost of a change low.
            self._comparisons += len(places) * (len(removed) + len(added))
            if self._sorted and self._comparisons <= _COMPARISONS_PER_SORTED_ROW * self._rows.ranked:
                sorting = self._sorted
            else:
                sorting, removed, added = self._sort(), [], []
        leader, *own = _draws(self._metric, self._rows.at([0, *places]))
        ranks = sorting.ranks(self._rows.at(places))
        adjust_ranks(ranks, own, _draws(self._metric, added), _draws(self._metric, removed))
        found = rank_ranges(ranks, own, leader, self._sequences)
        for place, ((low, high), is_level) in zip(places, found, strict=True):
            rank = self._rows.ranks[place] or low
            self._known[place] = (min(low, rank), max(high, rank)), is_level

    def _unsorted(self) -> tuple[list[Row], list[Row]]:
        return self._rows.since(self._sorted.rows, only_ranked=True) if self._sorted else ([], [])

    def _sort(self) -> _Sorting[Row]:
        self._sorted, self._comparisons = _Sorting(self._metric, self._rows), 0
        return self._sorted
