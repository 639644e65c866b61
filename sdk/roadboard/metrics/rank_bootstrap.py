"""The ranks that chance allows, from the paired resamples of a leaderboard's entries. Higher is better."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.jackknife import Resamples

Ranks = NDArray[np.int32]
"""For each entry, its rank in each resample."""

_SEARCHES_AT_ONCE = 20_000


class RankBootstrap:
    """Each resample's scores in their order."""

    def __init__(self, draws: Sequence[Resamples]) -> None:
        self._ordered = _undefined_last(np.stack(draws, axis=1))
        self._ordered.sort(axis=1)

    def ranks(self, draws: Sequence[Resamples]) -> Ranks:
        """They need not be among those that were sorted."""
        own, step = _undefined_last(np.stack(draws, axis=1)), max(_SEARCHES_AT_ONCE // len(draws), 1)
        above = [
            _count_above(self._ordered[start : start + step], own[start : start + step])
            for start in range(0, len(own), step)
        ]
        return np.ascontiguousarray(1 + np.concatenate(above).T)


def adjust_ranks(
    ranks: Ranks, draws: Sequence[Resamples], added: Iterable[Resamples], removed: Iterable[Resamples]
) -> None:
    """In place, for the entries that have come and gone."""
    own = _undefined_last(np.stack(draws))
    for other in added:
        ranks += other > own
    for other in removed:
        ranks -= other > own


def rank_ranges(ranks: Ranks, are_level: Sequence[bool | None]) -> list[tuple[int, int]]:
    """The middle 95% of each one's ranks. It starts at 1 exactly if the entry is level with the leader."""
    tail = ranks.shape[1] // 40
    ends = np.sort(ranks, axis=1)[:, [tail - 1, -tail]].tolist()
    return [
        (1, high) if is_level else (max(low, 2), max(high, 2))
        for is_level, (low, high) in zip(are_level, ends, strict=True)
    ]


def _count_above(ordered: Resamples, values: Resamples) -> NDArray[np.int32]:
    """Row by row. All the binary searches step together, which is quicker than `searchsorted` on each row."""
    length, flat = ordered.shape[1], ordered.ravel()
    ends = length * np.arange(1, len(ordered) + 1)[:, None]
    places = np.repeat(ends - length, values.shape[1], axis=1)
    while half := length // 2:
        places += half * (flat[half - 1 :].take(places) <= values)
        length -= half
    return np.asarray(ends - places - (flat.take(places) <= values), np.int32)


def _undefined_last(draws: Resamples) -> Resamples:
    """In place."""
    return np.fmax(draws, -np.inf, out=draws)
