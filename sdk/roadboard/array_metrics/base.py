"""What the metrics share: their frames wait in a temporary file until `compute` scores them all."""

import os
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

from numpy.typing import NDArray

from roadboard.dataset.frames import Frame, natural_order
from roadboard.dataset.truth import content_hash
from roadboard.errors import InvalidArrays, RoadboardError
from roadboard.submission.info import SubmissionInfo
from roadboard.submission.reader import Receipt
from roadboard.tracks.base import Track
from roadboard.tracks.result import Result
from roadboard.util.spill import SpilledArray, SpillFile

Stored = TypeVar("Stored", bound=tuple[Any, ...])


class HeldFrame(NamedTuple, Generic[Stored]):
    sequence: str
    """Empty for a still."""
    name: str | None
    """None if it is known by its place in the order of arrival."""
    size: tuple[int, int]
    digest: str
    """Of its labels."""
    stored: Stored
    """Named tuples, whose `SpilledArray`s lie in the metric's file."""


@dataclass(frozen=True)
class HeldTruth:
    """Stands for prepared ground truth."""

    hash: str
    sequences: Sequence[str]
    frames: Sequence[Frame]
    settings: Mapping[str, Any]


class ArrayMetric(ABC, Generic[Stored]):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        """Only metrics with equal ones can be merged."""
        self.reset()

    def reset(self) -> None:
        """Forgets all frames, and frees their temporary file. Call it before each round of validation."""
        self._frames: list[HeldFrame[Stored]] = []
        self._file: SpillFile | None = None
        self._owner = 0

    def merge(self, other: Self) -> Self:
        """Adds the frames of another metric with the same options, which is left as it is.

        Returns:
            This metric.

        Raises:
            InvalidArrays: The two cannot be joined for certain, as when both hold a part of one sequence in
                an unknown order. The message says what to change, and nothing is added.
        """
        if type(other) is not type(self):
            raise InvalidArrays(f"{type(self).__name__} cannot be merged with {type(other).__name__}.")
        if other is self:
            raise InvalidArrays("A metric cannot be merged with itself.")
        if differing := [name for name, value in self._options.items() if other._options[name] != value]:
            raise InvalidArrays(f"These metrics cannot be merged, since they differ in `{differing[0]}`.")

        def copied(array: SpilledArray) -> SpilledArray:
            return self._spill().write(other._spill().read(array))

        self._hold([_changed(frame, SpilledArray, copied) for frame in self._new_among(other._frames)])
        return self

    def compute(self) -> Result:
        """Scores all frames so far, and keeps them. It takes longer with each frame, so call it seldom.

        Returns:
            What `roadboard.score` gives for the same frames in files. Scores that the frames cannot define
            yet are None.
        """
        arrivals: dict[str, int] = {}
        named = []
        for held in self._frames:
            place = arrivals[held.sequence] = arrivals.get(held.sequence, -1) + 1
            named.append((Frame(held.sequence or "stills", held.name or str(place), *held.size), held))
        named.sort(key=lambda pair: natural_order(pair[0].key))
        track, settings = self._track_and_settings()
        truth = HeldTruth(
            content_hash(track.name, settings, {}, [[*frame, held.digest] for frame, held in named]),
            list(dict.fromkeys(frame.sequence for frame, _ in named)),
            [frame for frame, _ in named],
            settings,
        )
        if not named:
            return undefined_result(track, truth, "No frame has been added.")
        result = self._score(track, truth, [held.stored for _, held in named])
        for worst in result.details.get("worst_frames", ()):
            worst["sequence"], worst["name"] = truth.frames[worst["frame"]].key
        return result

    @abstractmethod
    def _track_and_settings(self) -> tuple[Track, dict[str, Any]]: ...

    @abstractmethod
    def _score(self, track: Track, truth: HeldTruth, stored: Sequence[Stored]) -> Result: ...

    @abstractmethod
    def _new_among(self, frames: Sequence[HeldFrame[Stored]]) -> Iterable[HeldFrame[Stored]]:
        """Those of another metric's frames that a merge adds. Raises InvalidArrays if that is uncertain."""

    def _hold(self, frames: Sequence[HeldFrame[Stored]]) -> None:
        self._frames += frames

    def _spill(self) -> SpillFile:
        if self._file is None:
            # A forked process would write its copy of a buffer over ours when it closes the file.
            file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file, self._owner = SpillFile(file), os.getpid()
            weakref.finalize(self._file, file.close)
        if self._owner != os.getpid():  # The two processes would write over each other.
            raise RoadboardError(
                "This metric was filled before its process forked. Call `reset`, or send a pickle."
            )
        return self._file

    def __getstate__(self) -> dict[str, Any]:
        frames = [
            _changed(frame, SpilledArray, lambda array: _InMemory(self._spill().read(array)))
            for frame in self._frames
        ]
        return {"options": self._options, "frames": frames}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._options = state["options"]
        self.reset()
        self._hold(
            [
                _changed(frame, _InMemory, lambda held: self._spill().write(held.array))
                for frame in state["frames"]
            ]
        )


class _InMemory(NamedTuple):
    array: NDArray[Any]


def _changed(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A copy of nested named tuples, with each value of a kind changed."""
    if isinstance(value, kind):
        return change(value)
    return value._make(_changed(each, kind, change) for each in value) if hasattr(value, "_make") else value


def receipt_for(truth: HeldTruth, warnings: Iterable[str], resize: bool = False) -> Receipt:
    return Receipt(SubmissionInfo(), len(truth.frames), 0, tuple(warnings), resize)


def undefined_result(track: Track, truth: HeldTruth, reason: str) -> Result:
    nothing = dict.fromkeys(metric.name for metric in track.metrics)
    return track.result(truth, receipt_for(truth, [reason]), {}, metrics=nothing, sequences={})
