"""Rows in the order of their ranks, with their values in arrays. A change costs only a copy of those."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.jackknife import Deviations, Resamples, resamples_of


@dataclass(frozen=True, eq=False)
class RankedRow:
    """It never changes."""

    arrival: int
    """Orders a tie. Not for showing: its gaps would count private entries."""
    score: float | None
    deviations: Deviations | None = field(repr=False)
    """Both are of the ranking metric, and not for showing. Without an interval, it has no deviations."""
    serial: int = field(default_factory=itertools.count().__next__, init=False)
    """No other row of this process has it, not even a changed copy."""

    @cached_property
    def resamples(self) -> Resamples:
        """Without an interval, its score is taken as it is."""
        deviations = np.zeros(2) if self.deviations is None else self.deviations
        return resamples_of(np.nan if self.score is None else self.score, deviations)


Row = TypeVar("Row", bound=RankedRow)


class RankedRows(Generic[Row]):
    """It never changes, so any thread may read it."""

    def __init__(
        self,
        key: Callable[[Row], float | None],
        numbers: Mapping[str, Callable[[Row], float | None]] | None = None,
        texts: Mapping[str, Callable[[Row], str]] | None = None,
    ) -> None:
        """An empty one. The lowest key is first, and a row without one has no rank. None is kept as NaN."""
        self._getters: dict[str, tuple[Callable[[Row], object], type]] = {
            "row": (lambda row: row, object),
            "key": (key, float),
            "arrival": (lambda row: row.arrival, float),
            "serial": (lambda row: row.serial, int),
            **{name: (getter, float) for name, getter in (numbers or {}).items()},
            **{name: (getter, object) for name, getter in (texts or {}).items()},
        }
        self._columns = self._columns_of([])

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __len__(self) -> int:
        return len(self["row"])

    def at(self, places: Sequence[int] | NDArray[Any]) -> list[Row]:
        return list(self["row"][np.asarray(places, int)])

    def changed(self, removed: Sequence[Row], added: Sequence[Row]) -> Self:
        if not (removed or added):
            return self
        new = self._columns_of(added)
        is_gone = np.isin(self["serial"], [row.serial for row in removed])
        kept = np.flatnonzero(np.concatenate([~is_gone, np.ones(len(added), bool)]))
        # Complex numbers sort as pairs, with NaN last. A stable sort is quick on what is nearly in order.
        pairs = np.concatenate([each["key"] + 1j * each["arrival"] for each in (self._columns, new)])
        order = kept[np.argsort(pairs[kept], kind="stable")]
        new_places = np.flatnonzero(order >= len(self))
        result = object.__new__(type(self))
        result._getters, result._columns = self._getters, {}
        for name, column in self._columns.items():
            # Copied once: the new rows' places are filled with any value first.
            result._columns[name] = (column if len(self) else new[name]).take(order, mode="clip")
            result._columns[name][new_places] = new[name][order[new_places] - len(self)]
        return result

    @cached_property
    def ranked(self) -> int:
        """How many have a rank. They come first."""
        return int(np.count_nonzero(~np.isnan(self["key"])))

    @cached_property
    def ranks(self) -> list[int | None]:
        """Ties share one."""
        keys = self["key"][: self.ranked]
        firsts = np.arange(1, self.ranked + 1)
        firsts[1:][keys[1:] == keys[:-1]] = 0
        return [*np.maximum.accumulate(firsts).tolist(), *[None] * (len(self) - self.ranked)]

    def since(self, earlier: "RankedRows[Row]", *, only_ranked: bool = False) -> tuple[list[Row], list[Row]]:
        """The rows that have been removed, and those that have been added."""
        old, new = (each["serial"][: each.ranked if only_ranked else None] for each in (earlier, self))
        return earlier.at(_not_in(old, new)), self.at(_not_in(new, old))

    def _columns_of(self, rows: Sequence[Row]) -> dict[str, NDArray[Any]]:
        return {
            name: np.array([getter(row) for row in rows], kind)
            for name, (getter, kind) in self._getters.items()
        }


def _not_in(serials: NDArray[Any], others: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero(np.isin(serials, others, assume_unique=True, invert=True))
