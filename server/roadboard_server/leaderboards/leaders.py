"""Who led a board at each time, among the rows that it still lists."""

import heapq
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from roadboard_server.leaderboards.entries import BoardRow
from roadboard_server.leaderboards.ranked_rows import RankedRows


def leaders(listed: RankedRows[BoardRow], lists_best: bool) -> list[tuple[datetime, BoardRow]]:
    """Each change of the lead. Empty if no one leads now. A placeholder replaces rows, but never leads."""
    count = len(listed)
    by_time = np.lexsort((listed["arrival"], listed["time"]))
    starts = np.empty(count, np.int64)
    starts[by_time] = np.arange(count)
    ends = _ends(listed["place"], np.arange(count) if lists_best else -listed["arrival"], starts)
    counts = (starts < ends) & (listed["is hidden"] == 0) & (np.arange(count) < listed.ranked)
    stays = counts & (ends == count)
    if not stays.any():
        return []
    # Most rows came after a better one that has stayed.
    counts &= starts <= np.minimum.accumulate(np.where(stays, starts, count))
    arriving = dict(zip(starts[counts].tolist(), np.flatnonzero(counts).tolist(), strict=True))
    present: list[int] = []
    changes: list[tuple[int, int]] = []
    for step in sorted({*arriving, *ends[counts].tolist()} - {count}):
        if step in arriving:
            heapq.heappush(present, arriving[step])
        while present and ends[present[0]] <= step:
            heapq.heappop(present)
        if present and not (changes and changes[-1][1] == present[0]):
            changes.append((step, present[0]))
    rows = listed["row"]
    return [(rows[by_time[step]].submitted_at, rows[leader]) for step, leader in changes]


def _ends(
    places: NDArray[np.float64], precedence: NDArray[np.number], starts: NDArray[np.int64]
) -> NDArray[np.int64]:
    """For each row, the first start of those that go before it in its place, or else the count of rows."""
    count, order = len(starts), np.lexsort((precedence, places))
    is_first = np.diff(places[order], prepend=np.nan) != 0
    offsets = np.cumsum(is_first) * count  # So that the running minimum starts anew in each place.
    earliest = np.minimum.accumulate(starts[order] - offsets) + offsets
    ends = np.empty(count, np.int64)
    ends[order] = np.where(is_first, count, np.roll(earliest, 1))
    return ends
