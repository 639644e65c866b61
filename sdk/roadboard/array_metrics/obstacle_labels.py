"""From an array of obstacle labels to its record, with a word on the usual mistakes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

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
        return f"The labels' values are taken as {self._values.described(set().union(*self._values))}."

    def read(self, mask: NDArray[Any], scores: NDArray[Any]) -> Labels:
        last = last_of_runs(mask)
        found = values_at(mask, last)
        kinds = self._kinds_of(found)
        if (kinds == Kind.UNKNOWN).any():
            if (self._kinds_of(values_at(scores, last_of_runs(scores))) != Kind.UNKNOWN).all():
                raise InvalidArrays(f"`labels` holds scores, and `scores` holds labels. {_SWAPPED}")
            hint = "If `ToTensor` or a smooth resizing changed them, keep the labels as they are stored."
            value = whole_numbers(found[kinds == Kind.UNKNOWN], mask, "labels", hint)[0]
            raise InvalidArrays(
                f"`labels` has the value {value}, which has no meaning. {self.described()} Give it one, "
                f'as in `ObstacleMetric(values={{"{"void" if value < 0 else "obstacle"}": {value}}})`.'
            )
        return filter_labels(
            runs_of_kinds(last.astype(np.int32) + 1, kinds, *mask.shape), self._layout
        ).labels

    def refuse_labels_as_scores(self, score_map: ScoreMap) -> None:
        """A mask of 0s and 1s passes for labels, but no model gives scores of road, obstacle and void."""
        if len(set(self._kinds_of(score_map.extremes)) - {Kind.UNKNOWN}) == 2 and score_map.extremes[1] > 1:
            values = score_map.values
            if set(self._kinds_of(values[len(values) // 2])) & {Kind.UNKNOWN}:
                return
            if set(np.unique(self._kinds_of(values_at(values, last_of_runs(values))))) == set(Kind) - {
                Kind.UNKNOWN
            }:
                raise InvalidArrays(f"`scores` holds only the values of road, obstacle and void. {_SWAPPED}")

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
