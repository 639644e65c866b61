"""Sorted counts of scores on disk: the first half of an external sort, so memory stays bounded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.records import ROAD, Labels
from roadboard.tracks.obstacle.sort_keys import Keys, KeyScale, code_keys, widened
from roadboard.util.jit import kernel, u64
from roadboard.util.spill import SpilledArray, SpillFile

BATCH_PIXELS = 1 << 23
"""With 32-bit keys. Wider ones get as many bytes."""
ROAD_FENCE_STEP = 1 << 11
OBSTACLE_FENCE_STEP = 1 << 5
"""Fine, since these fences cut the ranges, and each block may add a step of entries to any range."""
MOST_OBSTACLE_FENCES = 1 << 22
"""They stay in memory, so beyond this the step grows."""
RANGE_ENTRIES = 1 << 19


class SortedBlock(NamedTuple):
    """Keys in ascending order, each with its pixel count, for the road or the obstacles of some frames."""

    is_obstacle: bool
    entries: SpilledArray
    """Key, count, key, count and so on, all in the keys' type."""
    fences: Keys
    fence_step: int
    """The fences are the keys at each multiple of this."""
    pixels: int

    def read(self, scratch: SpillFile, bounds: NDArray[Any]) -> NDArray[Any]:
        """Rows of key and count, for the keys from the first of two bounds to before the second."""
        step = self.fence_step
        first, last = np.searchsorted(self.fences, bounds).tolist()
        entries = scratch.read(self.entries.part(2 * step * max(first - 1, 0), 2 * step * last)).reshape(
            -1, 2
        )
        below = int(np.count_nonzero(entries[:step, 0] < bounds[:1]))
        return entries[below : len(entries) - int(np.count_nonzero(entries[-step:, 0] >= bounds[1:]))]


def key_ranges(obstacle_blocks: Sequence[SortedBlock]) -> Iterator[NDArray[Any]]:
    """Cuts all keys into ranges, each with about RANGE_ENTRIES of these blocks' entries."""
    fences = np.sort(np.concatenate([np.empty(0), *(block.fences for block in obstacle_blocks)]))
    step = max(1, RANGE_ENTRIES // max((block.fence_step for block in obstacle_blocks), default=1))
    cuts = np.unique(np.append(fences[step::step], [-np.inf, np.inf]))
    return (cuts[first : first + 2] for first in range(len(cuts) - 1))


class BlockSorter:
    """For one thread."""

    def __init__(self, scratch: SpillFile, key_type: np.dtype[Any], all_obstacle_pixels: int) -> None:
        self._obstacle_step = max(OBSTACLE_FENCE_STEP, all_obstacle_pixels // MOST_OBSTACLE_FENCES)
        self._scratch = scratch
        self._type = key_type
        self._keys = np.empty(0, key_type)
        self._entries = np.empty((0, 2), key_type)

    def make(self, frames: Iterable[tuple[NDArray[Any], KeyScale, Labels]], pixels: int) -> list[SortedBlock]:
        """Narrow types are counted in a histogram. Keys are sorted: road from the front of one buffer,
        obstacles from its back."""
        if len(self._keys) < pixels:
            self._keys, self._entries = np.empty(pixels, self._type), np.empty((pixels, 2), self._type)
        blocks: list[SortedBlock | None] = []
        histogram, histogram_scale = np.zeros((2, 0), np.uint32), None
        road_end, obstacle_start = 0, pixels
        for codes, scale, labels in frames:
            if not scale.is_narrow:
                source, target = (keys.view(np.uint32) for keys in (widened(codes, self._type), self._keys))
                words = self._type.itemsize // source.itemsize
                road_end, obstacle_start = _part_keys(
                    source, words, *labels, target, road_end, obstacle_start
                )
                continue
            if scale != histogram_scale:
                blocks += self._from_histogram(histogram, histogram_scale)
                histogram, histogram_scale = np.zeros((2, len(code_keys(scale))), np.uint32), scale
            _count_codes(codes, *labels, histogram)
        blocks += self._from_histogram(histogram, histogram_scale)
        for is_obstacle, keys in ((False, self._keys[:road_end]), (True, self._keys[obstacle_start:pixels])):
            keys.sort()
            blocks.append(self._store(is_obstacle, count_repeats(keys, self._entries), len(keys)))
        return [block for block in blocks if block]

    def _from_histogram(
        self, histogram: NDArray[np.uint32], scale: KeyScale | None
    ) -> Iterator[SortedBlock | None]:
        if scale:
            for is_obstacle, counts in zip((False, True), histogram, strict=True):
                codes = np.flatnonzero(counts)
                entries = np.stack([widened(code_keys(scale)[codes], self._type), counts[codes]], axis=1)
                yield self._store(is_obstacle, entries, int(counts.sum()))

    def _store(self, is_obstacle: bool, entries: NDArray[Any], pixels: int) -> SortedBlock | None:
        step = self._obstacle_step if is_obstacle else ROAD_FENCE_STEP
        return store_block(self._scratch, is_obstacle, entries, step, pixels) if pixels else None


def store_block(
    scratch: SpillFile, is_obstacle: bool, entries: NDArray[Any], step: int, pixels: int
) -> SortedBlock:
    return SortedBlock(is_obstacle, scratch.write(entries), entries[::step, 0].copy(), step, pixels)


def count_repeats(keys: Keys, room: NDArray[Any]) -> NDArray[Any]:
    """Each distinct one of the sorted keys with its count, in the first rows of `room`."""
    if keys.itemsize <= 8:
        return room[: _count_repeats(keys, room)]
    # Numba has no long double.
    firsts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
    entries = room[: len(firsts)]
    entries[:, 0], entries[:, 1] = keys[firsts], np.diff(firsts, append=len(keys))
    return entries


@kernel
def _count_codes(
    codes: NDArray[Any],
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    components: NDArray[np.int32],
    histogram: NDArray[np.uint32],
) -> None:
    position = 0
    for run in range(len(starts)):
        counts = histogram[int(components[run] != ROAD)]
        for pixel in range(position, position + ends[run] - starts[run]):
            counts[codes[u64(pixel)]] += 1
        position += ends[run] - starts[run]


@kernel
def _part_keys(
    keys: NDArray[np.uint32],
    words: int,
    starts: NDArray[np.int32],
    ends: NDArray[np.int32],
    components: NDArray[np.int32],
    parted: NDArray[np.uint32],
    road_end: int,
    obstacle_start: int,
) -> tuple[int, int]:
    """Each key is so many words, which lets it be of any type."""
    position = 0
    for run in range(len(starts)):
        length = ends[run] - starts[run]
        if components[run] == ROAD:
            target, road_end = road_end, road_end + length
        else:
            target = obstacle_start = obstacle_start - length
        for word in range(words * length):
            parted[u64(words * target + word)] = keys[u64(words * position + word)]
        position += length
    return road_end, obstacle_start


@kernel
def _count_repeats(keys: Keys, entries: NDArray[Any]) -> int:
    """Writes each distinct one of the sorted keys with its count, and returns how many there are."""
    last = repeats = 0
    for index in range(len(keys)):
        is_new = keys[index] != keys[u64(max(index - 1, 0))]
        last += is_new
        repeats = repeats * (1 - is_new) + 1
        entries[u64(last), 0], entries[u64(last), 1] = keys[index], repeats
    return last + 1 if len(keys) else 0
