"""The ranks that chance allows, from the paired resamples of a leaderboard's entries."""

from collections.abc import Iterable, Sequence

import numpy as np

from roadboard.metrics.bootstrap import Resamples, bounds


class RankBootstrap:
    """Each resample's scores in their order, with a higher score better."""

    def __init__(self, draws: Sequence[Resamples]) -> None:
        self._ordered = _undefined_last(np.stack(draws, axis=1))
        self._ordered.sort(axis=1)

    def standings(
        self,
        draws: Sequence[Resamples],
        leader: Resamples,
        sequences: int,
        added: Iterable[Resamples] = (),
        removed: Iterable[Resamples] = (),
    ) -> list[tuple[tuple[int, int], bool]]:
        """Each one's range of ranks, and whether it cannot be told apart from the leader.

        `added` and `removed` are the entries that have come and gone since the sorting.
        """
        own = np.stack(draws)
        lead, _ = bounds(leader - own, sequences)
        own = _undefined_last(own)
        not_above = [
            row.searchsorted(mine, "right") for row, mine in zip(self._ordered, own.T.copy(), strict=True)
        ]
        ranks = np.ascontiguousarray(self._ordered.shape[1] + 1 - np.array(not_above, np.int32).T)
        for other in added:
            ranks += other > own
        for other in removed:
            ranks -= other > own
        return [
            ((1 if is_tied else int(low), int(high)), bool(is_tied))
            for is_tied, low, high in zip(~(lead > 0), *bounds(ranks, sequences), strict=True)
        ]


def _undefined_last(draws: Resamples) -> Resamples:
    """In place."""
    return np.fmax(draws, -np.inf, out=draws)
