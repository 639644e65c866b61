"""A panoptic prediction and its ground truth as a table of areas, which is all that STQ needs of an image."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.array_metrics.batches import last_of_runs, values_at
from roadboard.errors import InvalidArrays
from roadboard.tracks.stq.class_set import ClassSet, seem_swapped
from roadboard.tracks.stq.regions import Regions
from roadboard.tracks.stq.segments import CROWD, NO_TRACK, Segments
from roadboard.util.whole_numbers import whole_numbers

_Int64s = NDArray[np.int64]

_LONGEST_RUN = (1 << 16) - 1
_MOST_SEGMENTS = (1 << 16) - 1
_MOST_CAMERAS = 255
_ORDER = "The order is `update(classes, ids, true_classes, true_ids)`."
_FRACTION_HINTS = {
    "classes": "Give each pixel's class, as from `logits.argmax(1)`.",
    "coverage": "Give the number of cameras, and not its inverse.",
}


class OverlapTable(NamedTuple):
    """A row for each combination that some pixels have. Classes are the kernels', and stuff has the id 0."""

    true_classes: _Int64s
    true_ids: _Int64s
    coverage: _Int64s
    classes: _Int64s
    ids: _Int64s
    areas: _Int64s

    def as_image(self, all_ids: _Int64s, class_set: ClassSet) -> tuple[Regions, Segments]:
        """The same pixels in another order, for the scorer. An id becomes its place among `all_ids`."""
        true_tracks, tracks = (
            np.where(np.isin(classes, class_set.things), classes << 32 | all_ids.searchsorted(ids), NO_TRACK)
            for classes, ids in ((self.true_classes, self.true_ids), (self.classes, self.ids))
        )
        true_tracks[(true_tracks != NO_TRACK) & (self.true_ids == 0)] = CROWD
        first_regions, regions = _distinct_rows(self.true_classes, self.true_ids, self.coverage)
        first_segments, segments = _distinct_rows(self.classes, self.ids)
        counts = -(-self.areas // _LONGEST_RUN)
        lengths = np.full(counts.sum(), _LONGEST_RUN, np.uint16)
        lengths[counts.cumsum() - 1] = self.areas - (counts - 1) * _LONGEST_RUN
        table = np.stack([self.true_classes, true_tracks, self.coverage], axis=1)[first_regions]
        return Regions(table, lengths, regions.repeat(counts).astype(np.uint16)), Segments(
            self.areas.cumsum().astype(np.int32),
            segments.astype(np.uint16),
            self.classes[first_segments],
            tracks[first_segments],
        )


class TableReader:
    def __init__(self, class_set: ClassSet, values: Sequence[int]) -> None:
        self._values = np.sort(values)
        self._numbers = np.argsort(values)
        self._is_thing = np.isin(np.arange(len(values)), class_set.things)

    def read(
        self, images: Mapping[str, NDArray[Any]], given: Mapping[str, Any]
    ) -> tuple[OverlapTable, bytes]:
        """`images` come from `update`'s `given` arguments. The bytes depend on the ground truth alone."""
        if len({image.shape for image in images.values()}) > 1:
            shapes = ", ".join(f"`{name}` {image.shape}" for name, image in images.items())
            raise InvalidArrays(f"The images must have one shape, not {shapes}.")
        last = last_of_runs(*images.values())
        runs = {
            name: whole_numbers(
                values_at(image, last), given[name], name, _FRACTION_HINTS.get(name, _ORDER)
            ).astype(np.int64)
            for name, image in images.items()
        }
        coverage = runs.get("coverage", np.ones(len(last), np.int64))
        if not 1 <= coverage.min() <= coverage.max() <= _MOST_CAMERAS:
            raise InvalidArrays(
                f"`coverage` counts cameras, from 1 to {_MOST_CAMERAS}, "
                f"not {coverage.min()} to {coverage.max()}."
            )
        self._refuse_ids_as_classes(runs)
        truth = *self._segments(runs, "true_"), coverage
        columns = *truth, *self._segments(runs, "")
        firsts, rows = _distinct_rows(*columns)
        areas = np.bincount(rows, np.diff(last, prepend=-1)).astype(np.int64)
        table = OverlapTable(*(column[firsts] for column in columns), areas)  # type: ignore[call-arg]
        for part in (table[:3], table[3:5]):
            if len(areas) > _MOST_SEGMENTS and len(_distinct_rows(*part)[0]) > _MOST_SEGMENTS:
                raise InvalidArrays(f"An image is over the limit of {_MOST_SEGMENTS:,} segments.")
        labels = np.stack([last, *truth])
        return table, labels[:, np.append((labels[1:, :-1] != labels[1:, 1:]).any(axis=0), True)].tobytes()

    def _refuse_ids_as_classes(self, runs: Mapping[str, _Int64s]) -> None:
        if self._is_thing[self._numbers[self._values == 0]].any():
            return  # Then right arguments look swapped too: the things' ids stand where the classes are 0.
        for ids, classes in itertools.product(("ids", "true_ids"), ("classes", "true_classes")):
            is_known, numbers = self._look_up(runs[ids])
            if is_known.all() and seem_swapped(runs[classes], numbers, self._is_thing):
                raise InvalidArrays(f"`{ids}` seems to hold classes, and `{classes}` ids. {_ORDER}")

    def _look_up(self, values: _Int64s) -> tuple[NDArray[np.bool_], _Int64s]:
        """Whether each is a class, and its number in the kernels."""
        places = self._values.searchsorted(values).clip(max=len(self._values) - 1)
        return self._values[places] == values, self._numbers[places]

    def _segments(self, runs: Mapping[str, _Int64s], prefix: str) -> tuple[_Int64s, _Int64s]:
        values, ids = runs[f"{prefix}classes"], runs[f"{prefix}ids"]
        is_known, classes = self._look_up(values)
        if not is_known.all():
            raise InvalidArrays(
                f"`{prefix}classes` has the value {values[~is_known][0]}, which is not one of the "
                f"{len(self._values)} classes. Void is {self._values[self._numbers.argmin()]}, and "
                f"`PanopticMetric(classes=...)` takes another class table. {_ORDER}"
            )
        return classes, ids * self._is_thing[classes]


def _distinct_rows(*columns: _Int64s) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """One row of each kind, and each row's kind."""
    codes, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        lowest = int(column.min())
        span = int(column.max()) - lowest + 1
        if span > len(column):
            column, lowest, span = np.unique(column, return_inverse=True)[1], 0, len(column)
        if count * span >= 1 << 63:
            codes, count = np.unique(codes, return_inverse=True)[1], len(column)
        codes, count = codes * span + (column - lowest), count * span
    _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
    return firsts, kinds
