"""Counts the road of resized maps between the obstacles' scores, since all its scores would fill a disk.

The counts become sorted blocks in which one key stands for all the road between two thresholds. No metric
can tell those from the real scores. If the thresholds do not all fit in memory, the maps are resized once
for each range of them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.external_sort import ROAD_FENCE_STEP, SortedBlock, count_repeats, store_block
from roadboard.tracks.obstacle.kept_maps import KeptMaps
from roadboard.tracks.obstacle.pixel_metrics import add_to_cells, thresholds_of
from roadboard.tracks.obstacle.sort_keys import Keys, keys_of, next_keys, scores_of
from roadboard.util.parallel import Progress, parallel_for_each, reporting, stage
from roadboard.util.spill import SpilledArray, SpillFile

TALLY_BYTES = 320 << 20
"""For the split's tally and each thread's together."""
BATCH_BYTES = 48 << 20
"""Each batch goes through both of its tallies from end to end, so it should have more keys than they do."""
LARGEST_COUNT = (1 << 32) - 1
"""A block has its counts in the keys' type."""
_BLOCK_CELLS = 1 << 20
_CACHED_KEYS = 1 << 16


class _Tally:
    """Pixels at each of some thresholds, and between it and the one before. For any thread."""

    def __init__(self, thresholds: Keys) -> None:
        self.thresholds = thresholds
        self._cells = np.zeros(2 * len(thresholds) + 1, np.int64)
        self._lock = threading.Lock()

    def add(self, entries: NDArray[Any]) -> None:
        """None of their keys may lie past the last threshold."""
        with self._lock:
            add_to_cells(entries, self.thresholds, self._cells)

    def store(self, scratch: SpillFile) -> Iterator[SortedBlock]:
        for first in range(0, len(self._cells), _BLOCK_CELLS):
            cells = first + np.flatnonzero(self._cells[first : first + _BLOCK_CELLS])
            keys, is_between = self.thresholds[cells // 2], cells % 2 == 0
            keys[is_between] = next_keys(keys[is_between], -1)
            yield from _road_blocks(scratch, keys, self._cells[cells])


def _road_blocks(scratch: SpillFile, keys: Keys, counts: NDArray[np.int64]) -> Iterator[SortedBlock]:
    while len(keys):
        taken = np.minimum(counts, LARGEST_COUNT)
        entries = np.stack([keys, taken.astype(keys.dtype)], axis=1)
        yield store_block(scratch, False, entries, ROAD_FENCE_STEP, int(taken.sum()))
        keys, counts = keys[counts > taken], (counts - taken)[counts > taken]


class RoadCounter:
    """Counts against the split's thresholds, and for each sequence against its own and the edges."""

    def __init__(
        self,
        kept: KeptMaps,
        sequences: Mapping[str, Sequence[int]],
        blocks: Mapping[str, Sequence[SortedBlock]],
        edges: Keys,
    ) -> None:
        self._kept, self._scratch, self._blocks, self._edges = kept, kept.scratch, blocks, edges
        self._resized = {
            name: resized
            for name, numbers in sequences.items()
            if (resized := [number for number in numbers if kept.maps[number].resizing])
        }
        self.of_split: list[SortedBlock] = []
        self.of_sequence: dict[str, list[SortedBlock]] = {name: [] for name in sequences}

    def run(self, jobs: int, progress: Progress) -> None:
        jobs = min(jobs, len(self._resized))
        ranges = list(self._ranges(TALLY_BYTES // (1 + jobs) // (self._edges.itemsize + 16)))
        passed = self._edges[:0]
        for number, stored in enumerate(ranges):
            thresholds = self._scratch.read(stored)
            share = stage(progress, number / len(ranges), (number + 1) / len(ranges))
            self._count_range(thresholds, passed, jobs, share)
            passed = thresholds[-1:].copy()
        # What is left scores below every obstacle.
        for name, numbers in self._resized.items():
            pixels = sum(self._kept.maps[number].road_pixels for number in numbers)
            if left := pixels - sum(block.pixels for block in self.of_sequence[name]):
                rest = list(_road_blocks(self._scratch, next_keys(passed, 1), np.array([left])))
                self.of_sequence[name] += rest
                self.of_split += rest

    def _ranges(self, most: int) -> Iterator[SpilledArray]:
        """All thresholds in order, at most so many at a time."""
        blocks = [block for own in self._blocks.values() for block in own]
        waiting = [self._edges[:0]]
        for keys in thresholds_of(blocks, self._scratch, self._edges):
            waiting.append(keys)
            while sum(map(len, waiting)) > most:
                joined = np.concatenate(waiting)
                yield self._scratch.write(joined[:most])
                waiting = [joined[most:].copy()]
        yield self._scratch.write(np.concatenate(waiting))

    def _count_range(self, thresholds: Keys, passed: Keys, jobs: int, progress: Progress) -> None:
        """The road whose keys come after the one `passed`, if any, up to the last of the thresholds."""
        whole, last = _Tally(thresholds), thresholds[-1:]
        lowest, above = scores_of(last)[0], scores_of(passed)[0] if len(passed) else np.inf
        bounds = np.concatenate([thresholds[:1], last])
        edges = self._edges[(bounds[:1] <= self._edges) & (self._edges <= last)]

        def keys_in_range(numbers: Sequence[int]) -> Iterator[Keys]:
            for number in numbers:
                scores = self._kept.resized_road(number, (lowest, above))
                yield keys_of(scores.astype(lowest.dtype, copy=False))

        def make_handler() -> Callable[[str], None]:
            batch = np.empty(BATCH_BYTES // thresholds.itemsize, thresholds.dtype)
            room = np.empty((_CACHED_KEYS, 2), batch.dtype)

            def count_sequence(name: str) -> None:
                own_keys = thresholds_of(self._blocks[name], self._scratch, np.union1d(edges, last), bounds)
                own = _Tally(np.concatenate(list(own_keys)))
                for keys in _in_batches(keys_in_range(self._resized[name]), batch):
                    keys.sort()
                    for first in range(0, len(keys), _CACHED_KEYS):
                        entries = count_repeats(keys[first : first + _CACHED_KEYS], room)
                        own.add(entries)
                        whole.add(entries)
                self.of_sequence[name] += own.store(self._scratch)

            return count_sequence

        parallel_for_each(reporting(self._resized, progress), make_handler, jobs)
        self.of_split += whole.store(self._scratch)


def _in_batches(parts: Iterator[Keys], batch: Keys) -> Iterator[Keys]:
    """Fills one buffer again and again."""
    filled = 0
    for part in parts:
        while len(part) > len(batch) - filled:
            batch[filled:], part = np.split(part, [len(batch) - filled])
            filled = 0
            yield batch
        batch[filled : filled + len(part)] = part
        filled += len(part)
    yield batch[:filled]
