"""Exact pixel metrics, by merging sorted blocks from the highest score down.

Only scores that occur on obstacle pixels matter as thresholds: recall moves nowhere else.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.external_sort import SortedBlock, key_ranges
from roadboard.tracks.obstacle.sort_keys import Keys
from roadboard.tracks.result import Scores
from roadboard.util.jit import i64, inlined, kernel, u64
from roadboard.util.spill import SpillFile

_Int64s = NDArray[np.int64]
_GROUP = 64
_FEW_KEYS = 8


class CurvePoints(NamedTuple):
    """Thresholds in falling order, with the pixels whose score is above each, and at least each."""

    keys: Keys
    obstacle_above: _Int64s
    obstacle_from: _Int64s
    road_above: _Int64s
    road_from: _Int64s


def pixel_totals(blocks: Sequence[SortedBlock]) -> tuple[int, int]:
    """Of obstacles, and of road."""
    obstacle = sum(block.pixels for block in blocks if block.is_obstacle)
    return obstacle, sum(block.pixels for block in blocks) - obstacle


def merged_points(blocks: Sequence[SortedBlock], scratch: SpillFile, also_at: Keys) -> Iterator[CurvePoints]:
    """The curve piece by piece, at every obstacle score and at the given keys of the blocks' type."""
    obstacle_blocks = [block for block in blocks if block.is_obstacle]
    road_blocks = [block for block in blocks if not block.is_obstacle]
    passed = np.zeros((2, 1), np.int64)
    for bounds in key_ranges(obstacle_blocks):
        obstacles = [block.read(scratch, bounds) for block in obstacle_blocks]
        keys = _distinct_keys(obstacles, also_at, bounds)
        cells = np.zeros((2, 2 * len(keys) + 1), np.int64)
        for entries in obstacles:
            add_to_cells(entries, keys, cells[0])
        for block in road_blocks:
            add_to_cells(block.read(scratch, bounds), keys, cells[1])
        sums = passed + cells.cumsum(axis=1)
        passed = sums[:, -1:].copy()
        yield CurvePoints(keys, sums[0, :-1:2], sums[0, 1::2], sums[1, :-1:2], sums[1, 1::2])


def thresholds_of(
    blocks: Sequence[SortedBlock], scratch: SpillFile, also_at: Keys, within: Keys | None = None
) -> Iterator[Keys]:
    """The keys of those points alone, from the first to the last of two keys if they are given."""
    obstacle_blocks = [block for block in blocks if block.is_obstacle]
    for bounds in key_ranges(obstacle_blocks):
        if within is None or (within[0] < bounds[1] and bounds[0] <= within[1]):
            keys = _distinct_keys([block.read(scratch, bounds) for block in obstacle_blocks], also_at, bounds)
            yield keys if within is None else keys[(within[:1] <= keys) & (keys <= within[1:])]


def _distinct_keys(parts: Sequence[NDArray[Any]], also_at: Keys, bounds: NDArray[Any]) -> Keys:
    extra = also_at[(bounds[:1] <= also_at) & (also_at < bounds[1:])]
    keys = np.concatenate([extra, *(part[:, 0] for part in parts)])
    keys.sort()
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


class PixelMetrics:
    """Takes a curve's points in order."""

    def __init__(self, obstacle: float, road: float) -> None:
        self._obstacle, self._road = obstacle, road
        self._outranked = self._precisions = self._best_f1 = 0.0
        self._road_at_95: float | None = None
        self.best_key: Any = None
        """The highest of the thresholds with the best F1."""

    def add(self, points: CurvePoints) -> None:
        found, wrong = points.obstacle_from, points.road_from
        gained = found - points.obstacle_above
        if not gained.any():
            return
        # A tie with road counts half, which is the trapezoid.
        self._outranked += (gained * (self._road - (points.road_above + wrong) / 2)).sum()
        self._precisions += (gained * (found / np.maximum(found + wrong, 1))).sum()
        f1 = 2 * found / (found + wrong + self._obstacle)
        if f1[best := f1.argmax()] > self._best_f1:
            self._best_f1, self.best_key = f1[best], points.keys[best]
        if self._road_at_95 is None and (enough := 20 * found >= 19 * self._obstacle).any():
            self._road_at_95 = wrong[enough.argmax()]

    def scores(self) -> Scores:
        pairs = self._obstacle * self._road
        return {
            "auroc": float(self._outranked / pairs) if pairs else None,
            "auprc": float(self._precisions / self._obstacle) if self._obstacle else None,
            "fpr95": float(self._road_at_95 / self._road)
            if self._road and self._road_at_95 is not None
            else None,
        }


def add_to_cells(entries: NDArray[Any], keys: Keys, cells: _Int64s) -> None:
    """Cell 2n + 1 is for `keys[n]`, and cell 2n for what lies between it and the key before."""
    if keys.itemsize <= 8:
        _add_to_cells(entries, keys, cells)
    else:  # Numba has no long double.
        places = keys.searchsorted(entries[:, 0]) + keys.searchsorted(entries[:, 0], "right")
        np.add.at(cells, places, entries[:, 1].astype(np.int64))


@inlined
def _walk(group: NDArray[Any], keys: Keys, low: int, cells: _Int64s) -> int:
    """Merges, which is quickest where few keys interrupt the entries."""
    entry = 0
    while entry < len(group):
        while low < len(keys) and keys[u64(low)] < group[u64(entry), 0]:
            low += 1
        is_past_all, between = low == len(keys), 0
        bound = group[0, 0] if is_past_all else keys[u64(low)]
        while entry < len(group) and (is_past_all or group[u64(entry), 0] < bound):
            between += i64(group[u64(entry), 1])
            entry += 1
        cells[u64(2 * low)] += between
        if entry < len(group) and group[u64(entry), 0] == bound:
            cells[u64(2 * low + 1)] += i64(group[u64(entry), 1])
            entry += 1
    return low


@inlined
def _bisect(
    group: NDArray[Any], keys: Keys, low: int, span: int, places: NDArray[Any], cells: _Int64s
) -> int:
    """Searches for all entries in step, without a branch to mispredict."""
    places[:] = low
    while span > 1:
        half = span // 2
        span -= half
        for entry in range(len(group)):
            places[entry] += u64(half) * u64(keys[places[entry] + u64(half)] <= group[entry, 0])
    # Each place is now that of the last key up to its entry, or else the first.
    for entry in range(len(group)):
        key, own = keys[places[entry]], group[entry, 0]
        cell = 2 * i64(places[entry]) + (key <= own) + (key < own)
        cells[u64(cell)] += i64(group[entry, 1])
    return int(cell // 2)


@kernel
def _add_to_cells(entries: NDArray[Any], keys: Keys, cells: _Int64s) -> None:
    """Takes a group of entries at a time. All keys before `low` are behind them."""
    places = np.empty(_GROUP, np.uint64)
    low = 0
    for first in range(0, len(entries), _GROUP):
        group = entries[first : first + _GROUP]
        # Galloping, since a block may have far fewer entries than there are keys.
        span = _FEW_KEYS
        while low + span < len(keys) and keys[u64(low + span)] <= group[-1, 0]:
            span *= 2
        if span == _FEW_KEYS:
            low = _walk(group, keys, low, cells)
        else:
            low = _bisect(group, keys, low, min(span, len(keys) - low), places, cells)
