"""Knows which frames an obstacle metric holds, so that none is counted twice or out of order."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.base import HeldFrame
from roadboard.errors import InvalidArrays

_SAMPLE_SIDE = 8
_ROUNDING = 0.02
"""One model's scores for one image differ by less between devices and batches, even in bfloat16."""
_OF_SPREAD = 0.25
"""Of the scores' own variation. All maps that lie far from zero would pass for roundings of each other."""

_Frames = Sequence[HeldFrame[Any]]


class FrameLedger:
    def __init__(self) -> None:
        self._firsts: dict[str, HeldFrame[Any]] = {}
        """By sequence."""
        self._named: dict[tuple[str, str], HeldFrame[Any]] = {}
        self._unnamed_stills: defaultdict[str, list[NDArray[np.float32]]] = defaultdict(list)
        """Their samples, by their labels' digest."""

    def add(self, frames: _Frames) -> None:
        for frame in frames:
            self._firsts.setdefault(frame.sequence, frame)
            if frame.name:
                self._named[frame.sequence, frame.name] = frame
            elif not frame.sequence:
                self._unnamed_stills[frame.digest].append(frame.stored.sample)

    def require_new(self, batch: _Frames) -> None:
        earlier = FrameLedger()
        for frame in batch:
            for ledger, hint in (self, "Call `reset` between rounds."), (earlier, "Give one for each."):
                ledger._require_fitting(frame)
                if (frame.sequence, frame.name) in ledger._named:
                    raise InvalidArrays(
                        f"{_described(frame)} is given twice. Frames need different names. {hint}"
                    )
            earlier.add([frame])

    def new_among(self, frames: _Frames) -> _Frames:
        """Of another metric's. A distributed sampler repeats some frames, to give all processes as many."""
        new = []
        for frame in frames:
            self._require_fitting(frame)
            if frame.name and (own := self._named.get((frame.sequence, frame.name))):
                if own.digest != frame.digest or not _is_among(frame, [own.stored.sample]):
                    raise InvalidArrays(
                        f"{_described(frame)} is in both metrics, with other labels or scores. `frame` must "
                        "be its number in the whole data set, and not in one process's share."
                    )
                continue
            if not frame.name and frame.sequence and frame.sequence in self._firsts:
                raise InvalidArrays(
                    f'Both metrics hold frames of the sequence "{frame.sequence}", '
                    "so their order is unknown. Pass `frame` to `update`, "
                    "or give each process whole sequences."
                )
            if not frame.sequence and _is_among(frame, self._unnamed_stills.get(frame.digest, [])):
                raise InvalidArrays(
                    "Both metrics seem to hold the same image, as when a `DistributedSampler` pads its last "
                    "batch. Pass each image's number to `update` as `frame`, and a repeat counts once."
                )
            new.append(frame)
        return new

    def _require_fitting(self, frame: HeldFrame[Any]) -> None:
        if self._firsts and ("" in self._firsts) != (not frame.sequence):
            raise InvalidArrays(
                "Stills and videos cannot be mixed. Give `sequence` for every frame, or for none."
            )
        first = self._firsts.get(frame.sequence, frame)
        if (first.name is None) != (frame.name is None):
            raise InvalidArrays("Give `frame` for every frame of a sequence, or for none.")
        if frame.sequence and first.size != frame.size:
            raise InvalidArrays(
                f'The sequence "{frame.sequence}" has labels of the shapes {first.size} and {frame.size}. '
                "If they are unrelated images, leave out `sequence`."
            )


def sample_of(scores: NDArray[Any]) -> NDArray[np.float32]:
    """A few scores from all over a map, by which it is known again."""
    rows, columns = (np.linspace(0, length - 1, _SAMPLE_SIDE).astype(int) for length in scores.shape)
    with np.errstate(over="ignore"):
        return np.asarray(np.nan_to_num(scores[rows[:, None], columns].astype(np.float32)).ravel())


def _is_among(frame: HeldFrame[Any], samples: Sequence[NDArray[np.float32]]) -> bool:
    own = frame.stored.sample.astype(np.float64)
    gaps = abs(np.reshape(samples, (-1, len(own))) - own)
    is_rounding = gaps.max(axis=1) <= _ROUNDING * abs(own).max()
    return bool((is_rounding & (gaps.mean(axis=1) <= _OF_SPREAD * own.std())).any())


def _described(frame: HeldFrame[Any]) -> str:
    return f'The frame "{frame.name}"' + f' of "{frame.sequence}"' * bool(frame.sequence)
