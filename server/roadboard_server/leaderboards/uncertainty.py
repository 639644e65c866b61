"""Ranges of ranks. Sorting each resample is costly, so one sorting serves many versions of a board."""

import threading
from collections.abc import Sequence
from typing import Generic

import numpy as np

from roadboard.metrics.intervals import difference_intervals, is_level
from roadboard.metrics.jackknife import Resamples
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
    draws = [row.resamples for row in rows]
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
        self, metric: Metric, rows: RankedRows[Row], earlier: "Uncertainty[Row] | None" = None
    ) -> None:
        self._metric, self._rows = metric, rows
        self._is_known = bool(rows.ranked) and rows.at([0])[0].deviations is not None
        """Without the leader's interval, nothing is said of any row."""
        self._sorted: _Sorting[Row] | None = earlier._sorted if earlier else None
        self._comparisons: int = earlier._comparisons if earlier else 0
        self._known: dict[int, RankUncertainty] = {}
        self._lock = threading.Lock()

    def of(self, places: Sequence[int]) -> list[RankUncertainty]:
        """Each one's range of ranks, and whether it is level with the leader."""
        ranks = self._rows.ranks
        new = [place for place in places if self._is_known and ranks[place] and place not in self._known]
        for start in range(0, len(new), _ROWS_AT_ONCE):
            self._work_out(new[start : start + _ROWS_AT_ONCE])
        return [self._known.get(place, (None, None)) for place in places]

    def prepare(self) -> None:
        """Sorts now, if a view would soon have to."""
        with self._lock:
            if self._is_known and (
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
        leader, *rows = self._rows.at([0, *places])
        ranks = sorting.ranks(rows)
        adjust_ranks(ranks, *(_draws(self._metric, each) for each in (rows, added, removed)))
        are_level = self._are_level(leader, rows)
        ranges = rank_ranges(ranks, are_level)
        for place, row, (low, high), level in zip(places, rows, ranges, are_level, strict=True):
            rank = self._rows.ranks[place] or low
            has_interval = row.deviations is not None and level is not None
            self._known[place] = ((min(low, rank), max(high, rank)), level) if has_interval else (None, None)

    def _are_level(self, leader: Row, rows: list[Row]) -> list[bool | None]:
        """By the very intervals that a comparison shows."""
        assert leader.deviations is not None
        gaps = [(leader.score or 0) - (row.score or 0) for row in rows]
        own = np.array([leader.deviations if row.deviations is None else row.deviations for row in rows])
        return list(map(is_level, gaps, difference_intervals(gaps, leader.deviations - own, self._metric)))

    def _unsorted(self) -> tuple[list[Row], list[Row]]:
        return self._rows.since(self._sorted.rows, only_ranked=True) if self._sorted else ([], [])

    def _sort(self) -> _Sorting[Row]:
        self._sorted, self._comparisons = _Sorting(self._metric, self._rows), 0
        return self._sorted
