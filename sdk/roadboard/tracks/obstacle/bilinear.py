"""Brings a map to its frame's size, as PyTorch's bilinear `interpolate` does with `align_corners=False`.

Each product and sum is rounded by itself, in one order, so every machine gives the same bits.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.obstacle.score_maps import FLOAT32, FLOAT64, ScoreMap
from roadboard.tracks.obstacle.thresholds import Threshold
from roadboard.util.jit import inlined, kernel, u64

Bounds = tuple[Any, Any]
"""Scores from the first to before the second, in any type."""
ALL_SCORES = -np.inf, np.inf

_STRIDE = 64
_Size = tuple[int, int]
_Int32s = NDArray[np.int32]


class Resizing(NamedTuple):
    map_size: _Size
    frame_size: _Size

    def rows_for(self, starts: _Int32s) -> slice:
        """The rows of the map that runs with these starts need, whichever type they are computed in."""
        if not len(starts):
            return slice(0, 1)
        ends = starts[[0, -1]] // self.frame_size[1]
        rows = np.array([self._taps(0, dtype)[0][:, ends] for dtype in (FLOAT32, FLOAT64)])
        return slice(int(rows.min()), int(rows.max()) + 1)

    def scores(
        self, rows: ScoreMap, top: int, starts: _Int32s, ends: _Int32s, within: Bounds = ALL_SCORES
    ) -> NDArray[Any]:
        """Those of the frame's pixels in some runs, from the map's rows from `top` on."""
        dtype: np.dtype[Any] = FLOAT32 if rows.score_type == FLOAT32 else FLOAT64
        # At the very end of the type's range, rounding could make a sum infinite.
        largest = np.finfo(dtype).max * (1 - 8 * np.finfo(dtype).eps)
        source = np.ascontiguousarray(rows.scores(rows.values).clip(-largest, largest), dtype)
        scores = np.empty(int((ends - starts).sum()), dtype)
        lowest, above = (Threshold(bound, False, dtype).lowest_flagged(dtype) for bound in within)
        taps = *self._taps(0, dtype), *self._taps(1, dtype)
        return scores[: _interpolate(source, top, *taps, starts, ends, lowest, above, scores)]

    def _taps(self, axis: int, dtype: np.dtype[Any]) -> tuple[_Int32s, NDArray[Any]]:
        return _taps(self.map_size[axis], self.frame_size[axis], dtype)


def at_size(score_map: ScoreMap, height: int, width: int) -> ScoreMap:
    if score_map.values.shape == (height, width):
        return score_map
    starts = np.arange(height, dtype=np.int32) * width
    scores = Resizing(score_map.values.shape, (height, width)).scores(score_map, 0, starts, starts + width)
    return ScoreMap(scores.reshape(height, width))


@functools.lru_cache(64)
def _taps(length: int, wanted: int, dtype: np.dtype[Any]) -> tuple[_Int32s, NDArray[Any]]:
    """For each place along an axis of the frame, the map's two places around it, and their weights."""
    half, scale = dtype.type(0.5), dtype.type(length) / dtype.type(wanted)
    places = np.maximum(scale * (np.arange(wanted, dtype=dtype) + half) - half, 0)
    before = np.minimum(np.floor(places), length - 1)
    weights = np.minimum(places - before, 1)
    neighbours = np.stack([before, np.minimum(before + 1, length - 1)]).astype(np.int32)
    return neighbours, np.stack([1 - weights, weights])


@inlined
def _count_within(scores: NDArray[Any], lowest: Any, above: Any) -> int:
    count = 0
    for pixel in range(len(scores)):
        count += (lowest <= scores[pixel]) & (scores[pixel] < above)
    return count


@kernel
def _keep_within(scores: NDArray[Any], lowest: Any, above: Any) -> int:
    """Moves them to the front, and counts them. A count takes many pixels a step, so it comes first."""
    kept = _count_within(scores, lowest, above)
    if 0 < kept < len(scores):
        kept = 0
        for first in range(0, len(scores), _STRIDE):
            part = scores[first : first + _STRIDE]
            if _count_within(part, lowest, above):
                for pixel in range(len(part)):
                    scores[u64(kept)] = score = part[pixel]
                    kept += (lowest <= score) & (score < above)
    return kept


@kernel
def _interpolate(
    source: NDArray[Any],
    top: int,
    rows: _Int32s,
    row_weights: NDArray[Any],
    columns: _Int32s,
    column_weights: NDArray[Any],
    starts: _Int32s,
    ends: _Int32s,
    lowest: Any,
    above: Any,
    scores: NDArray[Any],
) -> int:
    """Widens each row of the source once, and blends two such rows for each run. Returns how many it kept."""
    width = columns.shape[1]
    # Neighbouring rows differ in parity, so each has its place here.
    widened, held = np.empty((2, width), source.dtype), np.full(2, -1)
    position = 0
    for run in range(len(starts)):
        row, first = divmod(starts[run], width)
        for needed in rows[:, row]:
            if held[needed % 2] != needed:
                held[needed % 2] = needed
                narrow, wide = source[needed - top], widened[needed % 2]
                for column in range(width):
                    left, right = narrow[u64(columns[0, column])], narrow[u64(columns[1, column])]
                    wide[column] = column_weights[0, column] * left + column_weights[1, column] * right
        target = scores[position : position + ends[run] - starts[run]]
        upper, lower = widened[rows[0, row] % 2][first:], widened[rows[1, row] % 2][first:]
        upper_weight, lower_weight = row_weights[0, row], row_weights[1, row]
        for pixel in range(len(target)):
            target[pixel] = upper_weight * upper[pixel] + lower_weight * lower[pixel]
        position += _keep_within(target, lowest, above)
    return position
