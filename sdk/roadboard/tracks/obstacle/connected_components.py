"""8-connected components of runs."""

import numpy as np
from numpy.typing import NDArray

from roadboard.util.jit import inlined, kernel


@inlined
def _root(parents: NDArray[np.int32], run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def label_runs(
    starts: NDArray[np.int32], ends: NDArray[np.int32], width: int
) -> tuple[NDArray[np.int32], int]:
    """Each run's component, numbered from 0 in reading order, and their count.

    Runs are flat offsets in reading order, each within a row. They may abut.
    """
    parents = np.arange(len(starts)).astype(np.int32)
    first_above = 0
    for run in range(len(starts)):
        row_start = starts[run] // width * width
        if run and starts[run] == ends[run - 1] and starts[run] != row_start:
            parents[run] = _root(parents, run - 1)
        reach_start = max(starts[run] - 1, row_start) - width
        reach_end = min(ends[run] + 1, row_start + width) - width
        while ends[first_above] <= reach_start:
            first_above += 1
        above = first_above
        while starts[above] < reach_end:
            mine, theirs = _root(parents, run), _root(parents, above)
            parents[max(mine, theirs)] = min(mine, theirs)
            above += 1
    # A parent always comes before its children, so one pass can turn parents into numbers.
    count = 0
    for run in range(len(starts)):
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]
    return parents, count
