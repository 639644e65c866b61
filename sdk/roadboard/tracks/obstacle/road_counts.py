"""Counts the road between the obstacles' scores, which is quicker and smaller than storing it in order.

The counts become sorted blocks in which one key stands for all the road between two thresholds. No metric
can tell those from the real scores. If the thresholds do not all fit in memory, the maps are gone through
once for each range of them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.external_sort import ROAD_FENCE_STEP, SortedBlock, count_repeats, store_block
from roadboard.tracks.obstacle.kept_maps import KeptMaps
from roadboard.tracks.obstacle.pixel_metrics import add_to_cells, thresholds_of
from roadboard.tracks.obstacle.sort_keys import Keys, next_keys
from roadboard.util.jit import i64, kernel, u64
from roadboard.util.parallel import Progress, parallel_for_each, reporting, stage
from roadboard.util.spill import SpilledArray, SpillFile

TALLY_BYTES = 320 << 20
"""For the split's tally and each thread's together."""
FEW_OBSTACLE_PIXELS = 1 << 23
"""With up to so many, the thresholds need few ranges, and counting is quicker for any float32 map."""
BATCH_BYTES = 48 << 20
"""The largest batch."""
_KEYS_PER_THRESHOLD = 16
"""A batch goes through its tallies from end to end, so it should have more keys. Small ones sort faster."""
LARGEST_COUNT = (1 << 32) - 1
"""A block has its counts in the keys' type."""
_BLOCK_CELLS = 1 << 20
_CACHED_KEYS = 1 << 16
_GROUP = 64

_Part = tuple[str, Sequence[int]]
"""A sequence's name, and some of its frames."""


class _Tally:
    """Pixels at each of some thresholds, and between it and the one before. For any thread."""

    def __init__(self, thresholds: Keys) -> None:
        self.thresholds = thresholds
        self._cells = np.zeros(2 * len(thresholds) + 1, np.int64)
        self._lock = threading.Lock()

    def add(self, keys: Keys) -> None:
        """They are sorted, and none lies past the last threshold."""
        with self._lock:
            if keys.itemsize <= 8 and len(keys) > 2 * len(self.thresholds):
                _count_at_thresholds(keys, self.thresholds, self._cells)
                return
            room = np.empty((min(len(keys), _CACHED_KEYS), 2), keys.dtype)
            for first in range(0, len(keys), _CACHED_KEYS):
                add_to_cells(
                    count_repeats(keys[first : first + _CACHED_KEYS], room), self.thresholds, self._cells
                )

    def store(self, scratch: SpillFile) -> Iterator[SortedBlock]:
        for first in range(0, len(self._cells), _BLOCK_CELLS):
            cells = first + np.flatnonzero(self._cells[first : first + _BLOCK_CELLS])
            keys, is_between = self.thresholds[cells // 2], cells % 2 == 0
            keys[is_between] = next_keys(keys[is_between], -1)
            yield from _road_blocks(scratch, keys, self._cells[cells])


def _road_blocks(scratch: SpillFile, keys: Keys, counts: NDArray[np.int64]) -> Iterator[SortedBlock]:
    while counts.any():
        taken = np.minimum(counts, LARGEST_COUNT)
        entries = np.stack([keys, taken.astype(keys.dtype)], axis=1)
        yield store_block(scratch, False, entries, ROAD_FENCE_STEP, int(taken.sum()))
        keys, counts = keys[counts > taken], (counts - taken)[counts > taken]


class RoadCounter:
    """Counts against the split's thresholds, and for each sequence against its own and the edges."""

    def __init__(
        self,
        kept: KeptMaps,
        scratch: SpillFile,
        counted: Mapping[str, Sequence[int]],
        blocks: Mapping[str, Sequence[SortedBlock]],
        edges: Keys,
    ) -> None:
        """`counted` has the numbers of the frames whose road is not in `blocks`."""
        self._kept, self._scratch, self._counted, self._blocks = kept, scratch, counted, blocks
        self._edges = edges
        self.of_split: list[SortedBlock] = []
        self.of_sequence: dict[str, list[SortedBlock]] = {name: [] for name in blocks}

    def run(self, jobs: int, progress: Progress) -> None:
        # So that one long sequence keeps every thread busy.
        longest = -(-sum(map(len, self._counted.values())) // jobs)
        parts = [
            (name, numbers[first : first + longest])
            for name, numbers in self._counted.items()
            for first in range(0, len(numbers), longest)
        ]
        jobs = min(jobs, len(parts))
        ranges = list(self._ranges(TALLY_BYTES // (1 + jobs) // (self._edges.itemsize + 16)))
        passed = self._edges[:0]
        for number, stored in enumerate(ranges):
            thresholds = self._scratch.read(stored)
            share = stage(progress, number / len(ranges), (number + 1) / len(ranges))
            self._count_range(reporting(parts, share), thresholds, passed, jobs)
            passed = thresholds[-1:].copy()
        # What is left scores below every obstacle.
        after = next_keys(passed, 1) if len(passed) else np.zeros(1, self._edges.dtype)
        all_left = 0
        for name, numbers in self._counted.items():
            pixels = sum(self._kept.maps[number].road_pixels for number in numbers)
            left = pixels - sum(block.pixels for block in self.of_sequence[name])
            self.of_sequence[name] += _road_blocks(self._scratch, after, np.array([left]))
            all_left += left
        self.of_split += _road_blocks(self._scratch, after, np.array([all_left]))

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
        if len(rest := np.concatenate(waiting)):
            yield self._scratch.write(rest)

    def _count_range(self, parts: Iterator[_Part], thresholds: Keys, passed: Keys, jobs: int) -> None:
        """The road whose keys come after the one `passed`, if any, up to the last of the thresholds."""
        whole, last = _Tally(thresholds), thresholds[-1:]
        bounds = np.concatenate([thresholds[:1], last])
        edges = np.union1d(self._edges[(bounds[:1] <= self._edges) & (self._edges <= last)], last)
        batch_size = max(_CACHED_KEYS, _KEYS_PER_THRESHOLD * len(thresholds))

        def make_handler() -> Callable[[_Part], None]:
            batch = np.empty(min(batch_size, BATCH_BYTES // thresholds.itemsize), thresholds.dtype)

            def count_part(part: _Part) -> None:
                name, numbers = part
                own = _Tally(
                    np.concatenate(list(thresholds_of(self._blocks[name], self._scratch, edges, bounds)))
                )
                for keys in _in_batches((self._kept.road(number, passed, last) for number in numbers), batch):
                    keys.sort()
                    within = keys[: keys.searchsorted(last, "right")[0]]
                    own.add(within)
                    whole.add(within)
                self.of_sequence[name].extend(list(own.store(self._scratch)))

            return count_part

        parallel_for_each(parts, make_handler, jobs)
        self.of_split += whole.store(self._scratch)


def _in_batches(parts: Iterator[Keys], batch: Keys) -> Iterator[Keys]:
    """Fills one buffer again and again. A part that would fill it is taken where it lies."""
    filled = 0
    for part in parts:
        while len(part) >= len(batch):
            yield part[: len(batch)]
            part = part[len(batch) :]
        if len(part) > len(batch) - filled:
            batch[filled:], part = np.split(part, [len(batch) - filled])
            filled = 0
            yield batch
        batch[filled : filled + len(part)] = part
        filled += len(part)
    yield batch[:filled]


@kernel
def _count_at_thresholds(keys: Keys, thresholds: Keys, cells: NDArray[np.int64]) -> None:
    """Searches the keys for a group of thresholds in step, without a branch to mispredict."""
    places = np.empty(_GROUP, np.uint64)
    done = 0
    for first in range(0, len(thresholds), _GROUP):
        if done == len(keys):
            return
        group, span = thresholds[first : first + _GROUP], _GROUP
        while done + span < len(keys) and keys[u64(done + span)] < group[-1]:
            span *= 2
        span = min(span, len(keys) - done)
        places[:] = done
        while span > 1:
            half = span // 2
            span -= half
            for each in range(len(group)):
                places[each] += u64(half) * u64(keys[places[each] + u64(half)] < group[each])
        for each in range(len(group)):
            below = after = i64(places[each]) + (keys[places[each]] < group[each])
            while after < len(keys) and keys[u64(after)] == group[each]:
                after += 1
            cells[u64(2 * (first + each))] += below - done
            cells[u64(2 * (first + each) + 1)] += after - below
            done = after
