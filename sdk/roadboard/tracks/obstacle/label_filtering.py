"""From one label image to its record, leaving out the obstacles that the benchmarks leave out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.errors import Problem
from roadboard.formats.rle import runs_of
from roadboard.tracks.obstacle.connected_components import label_runs
from roadboard.tracks.obstacle.layouts import Layout
from roadboard.tracks.obstacle.records import ROAD, SMALLEST_TRUE_COMPONENT, SPECK, Labels

_UNKNOWN, _VOID, _ROAD, _OBSTACLE = range(4)


class FilteredLabels(NamedTuple):
    labels: Labels
    kept: int
    removed: int


class _Spans(NamedTuple):
    """Runs by row and by first and last column."""

    rows: NDArray[Any]
    firsts: NDArray[Any]
    lasts: NDArray[Any]

    @classmethod
    def of(cls, starts: NDArray[Any], ends: NDArray[Any], width: int) -> "_Spans":
        return cls(starts // width, starts % width, (ends - 1) % width)


def filter_labels(pixels: NDArray[Any], layout: Layout) -> FilteredLabels:
    width = pixels.shape[1]
    starts, ends, kinds = _runs_by_kind(pixels, layout)
    runs = np.flatnonzero(kinds == _OBSTACLE)
    obstacles, count = label_runs(starts[runs], ends[runs], width)
    sizes = np.bincount(obstacles, ends[runs] - starts[runs], count)
    stays = sizes >= layout.smallest_obstacle
    if layout.curated:
        around = kinds != _OBSTACLE
        ground, is_road = _Spans.of(starts[around], ends[around], width), kinds[around] == _ROAD
        for obstacle in range(count):
            own = runs[obstacles == obstacle]
            centre = _hull_centroid(_Spans.of(starts[own], ends[own], width))
            stays[obstacle] &= is_road.any() and is_road[_nearest(ground, *centre)]

    is_component = stays & (sizes >= SMALLEST_TRUE_COMPONENT)
    components = np.full(len(kinds), ROAD, np.int32)
    components[runs] = np.where(is_component, np.cumsum(is_component), SPECK)[obstacles]
    counts = kinds == _ROAD
    counts[runs] = stays[obstacles]
    kept = int(stays.sum())
    return FilteredLabels(Labels(starts[counts], ends[counts], components[counts]), kept, count - kept)


def _runs_by_kind(pixels: NDArray[Any], layout: Layout) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    meaning = np.full(1 << 16, _UNKNOWN, np.uint8)
    for kind, listed in ((_VOID, layout.void), (_ROAD, layout.road), (_OBSTACLE, layout.obstacle)):
        meaning[list(listed)] = kind
    ends, values = runs_of(pixels)
    kinds = meaning[values]
    if (kinds == _UNKNOWN).any():
        unknown = ", ".join(map(str, np.unique(values[kinds == _UNKNOWN])[:3]))
        raise Problem("Labels with values that this format does not have", unknown)
    is_last = np.append(kinds[:-1] != kinds[1:], True) | (ends % pixels.shape[1] == 0)
    ends = ends[is_last]
    return np.append(0, ends[:-1]).astype(np.int32), ends, kinds[is_last]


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
