"""What the intervals owe to the choice of the threshold, which another split would have made otherwise.

The threshold is chosen again in each resample. Each sequence's masks are measured at one more threshold, in
turn a higher and a lower one, which tells how their statistics change with it. Its scale is the recall.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.jackknife import Deviations, deviations_of, multipliers
from roadboard.tracks.result import Statistics

MASK_STATISTICS = ("components", "component_sums", "matches", "windows", "window_sums")

_HOPELESS = 4
"""A threshold that trails the best by more standard errors is never chosen."""
_MOST_CANDIDATES = 128
_NO_SHIFT = 1e-6


class Side(NamedTuple):
    place: int
    """Among the statistics' `thresholds`."""
    step: float
    """In recall, from the best threshold."""


def slopes_name(name: str) -> str:
    return f"{name}_slopes"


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


def sides_of(obstacle: NDArray[Any], road: NDArray[Any], best: int) -> list[Side]:
    """A standard error to each side of the best threshold that has room. None if it never moves."""
    recall, deviations = recall_deviations(obstacle, road)
    error = float(_norm(deviations))
    higher, lower = recall.searchsorted([recall[best] - error, recall[best] + error])
    places = np.clip([min(higher, best - 1), max(lower, best + 1)], 0, len(recall) - 1).tolist()
    return [
        Side(place, np.sign(place - best) * max(abs(recall[place] - recall[best]), error))
        for place in places
        if place != best and error > _NO_SHIFT
    ]


def at_own_thresholds(sums: Statistics) -> Statistics:
    """The sums of `leave_out`, each with its masks' statistics moved as far as its threshold deviates."""
    _, deviations = recall_deviations(sums["obstacle_pixels"], sums["road_pixels"])
    shifts = np.append(0, deviations / np.sqrt(1 - 1 / len(deviations)))
    moved = {name: (sums[name].T + shifts * sums[slopes_name(name)].T).T.clip(0) for name in MASK_STATISTICS}
    return {**sums, **moved}
