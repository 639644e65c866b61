"""What the intervals owe to the choice of the threshold, which another split would have made otherwise.

The threshold is chosen again in each resample. The masks are measured at one higher and one
lower threshold as well, and their statistics in between are interpolated by the split's recall.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.jackknife import Deviations, deviations_of, multipliers
from roadboard.tracks.result import Statistics

PLACES = "nearby_places"
"""The statistic that says which of `thresholds` are the higher one, the best one and the lower one."""
MASK_STATISTICS = ("components", "component_sums", "matches", "windows", "window_sums")

_HOPELESS = 4
"""A threshold that trails the best by more standard errors is never chosen."""
_MOST_CANDIDATES = 128
_NO_SHIFT = 1e-6


def nearby_name(name: str) -> str:
    return f"nearby_{name}"


def recall_deviations(obstacle: NDArray[Any], road: NDArray[Any]) -> tuple[NDArray[Any], Deviations]:
    """The split's recall at each threshold, and the deviations of the best one on that scale.

    Both arguments are the sums of `leave_out`. Choosing again in those would not do: the best threshold
    moves in jumps, which a jackknife either misses or overrates.
    """
    found, wrong = obstacle.cumsum(axis=1), road.cumsum(axis=1)
    all_obstacles, found, wrong = found[:, -1:], found[:, 1::2], wrong[:, 1::2]
    f1, recall = 2 * found / np.maximum(found + wrong + all_obstacles, 1), found[0] / all_obstacles[0]
    leads = (f1[:, f1[0].argmax(), None] - f1).T
    deviations = deviations_of(leads)
    candidates = np.flatnonzero(leads[:, 0] <= _HOPELESS * _norm(deviations))
    candidates = candidates[:: 1 + len(candidates) // _MOST_CANDIDATES]
    draws = multipliers(len(f1) - 1)
    resampled = leads[candidates, :1] + np.einsum("tg,gr->tr", deviations[candidates], draws)
    return recall, _as_deviations(recall[candidates[resampled.argmin(axis=0)]], draws)


def _as_deviations(values: NDArray[Any], draws: NDArray[Any]) -> Deviations:
    """They have the resampled values' variance, and their correlation with whatever else is resampled."""
    values, draws = values - values.mean(), draws / draws.std()
    explained = (draws * values).mean(axis=1)
    rest = values - np.einsum("g,gr->r", explained, draws)
    # No group explains the rest. Other resamples' multipliers give it an unrelated direction.
    direction = (np.roll(draws, 1, axis=1) * rest).sum(axis=1)
    size = np.sqrt(max(values.var() - _norm(explained) ** 2, 0))
    return np.asarray(explained + direction * size / (_norm(direction) or 1))


def _norm(deviations: Deviations) -> Any:
    return np.sqrt((deviations * deviations).sum(axis=-1))


def nearby_places(obstacle: NDArray[Any], road: NDArray[Any], best: int) -> NDArray[np.int64]:
    """A standard error to either side of the best. If that never moves, all three are the same."""
    recall, deviations = recall_deviations(obstacle, road)
    if (error := _norm(deviations)) < _NO_SHIFT:
        return np.full(3, best, np.int64)
    higher, lower = recall.searchsorted([recall[best] - error, recall[best] + error])
    places = [min(higher, best - 1), best, max(lower, best + 1)]
    return np.clip(np.array(places, np.int64), 0, len(recall) - 1)


def at_own_thresholds(sums: Statistics, places: Sequence[int]) -> Statistics:
    """The sums of `leave_out`, each with its masks' statistics moved as far as its threshold deviates."""
    recall, deviations = recall_deviations(sums["obstacle_pixels"], sums["road_pixels"])
    shifts = np.append(0, deviations / np.sqrt(1 - 1 / len(deviations)))
    higher, best, lower = recall[list(places)]
    reaches = np.maximum([best - higher, lower - best], _NO_SHIFT)
    shares = np.clip(np.stack([-shifts, shifts], axis=1) / reaches, 0, 1)
    moved = {
        name: sums[name] + np.einsum("ns,ns...->n...", shares, sums[nearby_name(name)] - sums[name][:, None])
        for name in MASK_STATISTICS
    }
    return {**sums, **moved}
