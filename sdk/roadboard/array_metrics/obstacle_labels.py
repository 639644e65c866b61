"""From an array of obstacle labels to its record, with a word on the usual mistakes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.batches import last_of_runs, values_at
from roadboard.errors import InvalidArrays, InvalidLabels
from roadboard.tracks.obstacle.label_filtering import filter_labels
from roadboard.tracks.obstacle.label_reader import Kind, kinds_by_value, runs_of_kinds
from roadboard.tracks.obstacle.label_values import VALUE_COUNT, LabelValues
from roadboard.tracks.obstacle.layouts import Layout
from roadboard.tracks.obstacle.records import Labels
from roadboard.tracks.obstacle.score_maps import ScoreMap
from roadboard.util.whole_numbers import whole_numbers

_SWAPPED = "The arguments seem swapped: the order is `update(scores, labels)`."
_ALL_KINDS = {Kind.ROAD, Kind.OBSTACLE, Kind.VOID}
_FEW_VALUES = 8
_LOWEST = -VALUE_COUNT // 2
"""PyTorch's losses ignore -100 or -1. Such values are looked up from the end of the table."""


@dataclass(init=False)
class ArrayLabelReader:
    _values: LabelValues

    def __init__(self, layout: Layout, values: object) -> None:
        if isinstance(values, Mapping):
            values = {name: _wrapped(listed) for name, listed in values.items()}
        try:
            changed = layout.values.changed({} if values is None else values)
        except InvalidLabels as error:
            raise InvalidLabels(str(error).replace("--values", "`values`")) from None
        self._layout, self._values = layout, LabelValues(*map(sorted, changed))
        self._kinds = kinds_by_value(self._values)

    def described(self) -> str:
        given = LabelValues(*map(_unwrapped, self._values))
        return f"The labels' values are taken as {given.described(set().union(*given))}."

    def read(self, mask: NDArray[Any], scores: NDArray[Any]) -> Labels:
        last = last_of_runs(mask)
        found = values_at(mask, last)
        kinds = self._kinds_of(found)
        if (kinds == Kind.UNKNOWN).any():
            self._refuse_unknown(found[kinds == Kind.UNKNOWN], mask, scores)
        runs = runs_of_kinds(last.astype(np.int32) + 1, kinds, *mask.shape)
        return filter_labels(runs, self._layout).labels

    def _refuse_unknown(self, unknown: NDArray[Any], mask: NDArray[Any], scores: NDArray[Any]) -> NoReturn:
        are_like_scores = len(np.unique(unknown)) > _FEW_VALUES or (unknown != np.floor(unknown)).any()
        if are_like_scores and Kind.UNKNOWN not in self._kinds_in(scores):
            raise InvalidArrays(f"`labels` holds scores, and `scores` holds labels. {_SWAPPED}")
        hint = "If `ToTensor` or a smooth resizing changed them, keep the labels as they are stored."
        value = int(whole_numbers(unknown, mask, "labels", hint)[0])
        voids = [*_unwrapped(self._values.void)[:_FEW_VALUES], value]
        meaning = (
            f'"void": {voids}' if value < 0 or value in self._layout.values.void else f'"obstacle": {value}'
        )
        raise InvalidArrays(
            f"`labels` has the value {value}, which has no meaning. {self.described()} Give it one, "
            f"as in `ObstacleMetric(values={{{meaning}}})`."
        )

    def refuse_labels_as_scores(self, score_map: ScoreMap, mask: NDArray[Any]) -> None:
        """A predicted mask passes for labels, but lacks one of their kinds. Labels may serve as both."""
        scores, (lowest, highest) = score_map.values, score_map.extremes
        # Nearly all maps are cleared without reading them whole.
        if float(highest) - float(lowest) <= 1 or any(
            Kind.UNKNOWN in self._kinds_of(part) for part in (score_map.extremes, scores[len(scores) // 2])
        ):
            return
        if self._kinds_in(scores) == _ALL_KINDS != self._kinds_in(mask):
            raise InvalidArrays(f"`scores` holds only the values of road, obstacle and void. {_SWAPPED}")

    def _kinds_in(self, image: NDArray[Any]) -> set[int]:
        return set(np.unique(self._kinds_of(values_at(image, last_of_runs(image)))).tolist())

    def _kinds_of(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        numbers = values.astype(np.float64)
        is_listed = (numbers >= _LOWEST) & (numbers < VALUE_COUNT) & (numbers == np.floor(numbers))
        return np.where(
            is_listed, self._kinds[np.where(is_listed, numbers, 0).astype(np.int64)], Kind.UNKNOWN
        )


def _wrapped(listed: Any) -> list[Any]:
    values = listed if isinstance(listed, Iterable) else [listed]
    return [
        int(each) + VALUE_COUNT if isinstance(each, Integral) and _LOWEST <= int(each) < 0 else each
        for each in values
    ]


def _unwrapped(values: Iterable[int]) -> list[int]:
    return [each - VALUE_COUNT if each >= VALUE_COUNT + _LOWEST else each for each in values]
