"""From one label's runs to its record, leaving out the obstacles that the benchmarks leave out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.connected_components import label_runs
from roadboard.tracks.obstacle.label_reader import Kind, LabelRuns
from roadboard.tracks.obstacle.layouts import Layout
from roadboard.tracks.obstacle.records import ROAD, SPECK, Labels


class FilteredLabels(NamedTuple):
    labels: Labels
    kept: int
    removed: int
    specks: int
    """Of those kept: the obstacles that are too small for the component metrics."""


class _Spans(NamedTuple):
    """Runs by row and by first and last column."""

    rows: NDArray[Any]
    firsts: NDArray[Any]
    lasts: NDArray[Any]

    @classmethod
    def of(cls, starts: NDArray[Any], ends: NDArray[Any], width: int) -> "_Spans":
        return cls(starts // width, starts % width, (ends - 1) % width)


def filter_labels(label: LabelRuns, layout: Layout) -> FilteredLabels:
    starts, ends, kinds, _, width = label
    runs = np.flatnonzero(kinds == Kind.OBSTACLE)
    obstacles, count = label_runs(starts[runs], ends[runs], width)
    sizes = np.bincount(obstacles, ends[runs] - starts[runs], count)
    stays = sizes >= layout.smallest_obstacle
    if layout.curated:
        around = kinds != Kind.OBSTACLE
        ground, is_road = _Spans.of(starts[around], ends[around], width), kinds[around] == Kind.ROAD
        for obstacle in range(count):
            own = runs[obstacles == obstacle]
            centre = _hull_centroid(_Spans.of(starts[own], ends[own], width))
            stays[obstacle] &= is_road.any() and is_road[_nearest(ground, *centre)]

    is_component = stays & (sizes >= layout.min_sizes.true)
    components = np.full(len(kinds), ROAD, np.int32)
    components[runs] = np.where(is_component, np.cumsum(is_component), SPECK)[obstacles]
    counts = kinds == Kind.ROAD
    counts[runs] = stays[obstacles]
    kept = int(stays.sum())
    labels = Labels(starts[counts], ends[counts], components[counts])
    return FilteredLabels(labels, kept, count - kept, kept - int(is_component.sum()))


def _hull_centroid(spans: _Spans) -> tuple[float, float]:
    """Row and column. The hull is that of the pixels as squares, so it has an area even for a line."""
    from scipy.spatial import ConvexHull

    corners = np.concatenate(
        [
            np.stack([spans.rows + down, columns], axis=1)
            for down in (-0.5, 0.5)
            for columns in (spans.firsts - 0.5, spans.lasts + 0.5)
        ]
    )
    here = corners[ConvexHull(corners).vertices]
    onward = np.roll(here, -1, axis=0)
    areas = here[:, 0] * onward[:, 1] - here[:, 1] * onward[:, 0]
    row, column = ((here + onward) * areas[:, None]).sum(axis=0) / (3 * areas.sum())
    return row, column


def _nearest(spans: _Spans, row: float, column: float) -> int:
    """The run with the pixel nearest to a point; the first in reading order, where several are."""
    columns = np.clip(np.ceil(column - 0.5), spans.firsts, spans.lasts)
    return int(np.argmin((spans.rows - row) ** 2 + (columns - column) ** 2))
