"""Enforces the limit on predicted tracks."""

import threading
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from roadboard import limits
from roadboard.errors import OverLimit
from roadboard.tracks.stq.segments import NO_TRACK


class TrackCensus:
    """Counts by a frame's `sequence`, which is public. For any thread."""

    _BATCH = 1 << 16

    def __init__(self, noun: str) -> None:
        """`noun` is what the data set calls a sequence."""
        self._noun = noun
        self._tracks: defaultdict[str, list[NDArray[np.int64]]] = defaultdict(list)
        self._unmerged: defaultdict[str, int] = defaultdict(int)
        self._lock = threading.Lock()

    def add(self, sequence: str, tracks: NDArray[np.int64]) -> None:
        with self._lock:
            self._tracks[sequence].append(tracks)
            self._unmerged[sequence] += len(tracks)
            if self._unmerged[sequence] > self._BATCH:
                self._merge(sequence)

    def finish(self) -> dict[str, NDArray[np.int64]]:
        """Each sequence's distinct tracks."""
        return {sequence: self._merge(sequence) for sequence in self._tracks}

    def _merge(self, sequence: str) -> NDArray[np.int64]:
        tracks = np.sort(np.concatenate(self._tracks[sequence]))
        distinct: NDArray[np.int64] = tracks[np.diff(tracks, prepend=NO_TRACK) != 0]
        if len(distinct) > limits.TRACKS_PER_CONTEXT:
            limit = limits.TRACKS_PER_CONTEXT
            where = f"the {self._noun} {sequence}"
            raise OverLimit(f"It predicts more than the limit of {limit:,} tracks in {where}.")
        self._tracks[sequence] = [distinct]
        self._unmerged[sequence] = 0
        return distinct
