"""Sums areas by key in bounded memory.

A noisy prediction lets every predicted track meet every true one, and shuffled frames keep all
sequences open to the end. What does not fit goes to a scratch file in sorted blocks.
"""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.stq.segments import TRACK_BITS
from roadboard.util.spill import SpilledArray, SpillFile

ENTRIES_IN_MEMORY = 1 << 19

_Int64s = NDArray[np.int64]


class _Block(NamedTuple):
    entries: SpilledArray
    groups: _Int64s
    bounds: _Int64s
    """Where each group's entries start, and where the last one's end."""


class _Sums:
    def __init__(self) -> None:
        self._keys = [np.empty(0, np.int64)]
        self._areas = [np.empty(0, np.int64)]
        self.size = 0

    def add(self, keys: _Int64s, areas: _Int64s) -> None:
        self._keys.append(keys)
        self._areas.append(areas)
        self.size += len(keys)

    def merged(self) -> tuple[_Int64s, _Int64s]:
        """Each key once, in ascending order."""
        keys, areas = np.concatenate(self._keys), np.concatenate(self._areas)
        self._keys.clear()
        self._areas.clear()
        order = np.argsort(keys)
        keys, areas = keys[order], areas[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        keys, areas = keys[starts], np.add.reduceat(areas, starts)
        self.size = 0
        self.add(keys, areas)
        return keys, areas


class AreaAccumulator:
    """A key is a group number above a predicted track. Add from any thread, then read group by group."""

    def __init__(self, scratch: SpillFile) -> None:
        self._scratch = scratch
        self._sums = _Sums()
        self._blocks: list[_Block] = []
        self._lock = threading.Lock()

    def add(self, keys: _Int64s, areas: _Int64s) -> None:
        with self._lock:
            self._sums.add(keys, areas)
            if self._sums.size > ENTRIES_IN_MEMORY:
                keys, areas = self._sums.merged()
                if len(keys) > ENTRIES_IN_MEMORY // 4:
                    self._spill(keys, areas)
                    self._sums = _Sums()

    def groups(self, count: int) -> Iterator[tuple[_Int64s, _Int64s]]:
        """For the groups 0 to `count` - 1: the predicted tracks in ascending order, and their areas."""
        keys, areas = self._sums.merged()
        bounds = np.searchsorted(keys, np.arange(count + 1) << TRACK_BITS).tolist()
        spilled: dict[int, list[SpilledArray]] = {}
        for block in self._blocks:
            starts = (2 * block.bounds).tolist()
            for group, start, end in zip(block.groups.tolist(), starts, starts[1:], strict=False):
                spilled.setdefault(group, []).append(block.entries.part(start, end))
        for group in range(count):
            part = slice(bounds[group], bounds[group + 1])
            group_keys, group_areas = keys[part], areas[part]
            if group in spilled:
                group_keys, group_areas = self._with_spilled(group_keys, group_areas, spilled[group])
            yield group_keys & (1 << TRACK_BITS) - 1, group_areas

    def _spill(self, keys: _Int64s, areas: _Int64s) -> None:
        groups = keys >> TRACK_BITS
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        entries = self._scratch.write(np.stack([keys, areas], axis=1))
        self._blocks.append(_Block(entries, groups[starts], np.append(starts, len(keys))))

    def _with_spilled(
        self, keys: _Int64s, areas: _Int64s, spans: list[SpilledArray]
    ) -> tuple[_Int64s, _Int64s]:
        sums = _Sums()
        sums.add(keys, areas)
        for span in spans:
            entries = self._scratch.read(span)
            sums.add(entries[0::2], entries[1::2])
            if sums.size > ENTRIES_IN_MEMORY:
                sums.merged()
        return sums.merged()
