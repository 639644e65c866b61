"""How far a score moves when a group of sequences is left out. docs/uncertainty.md explains the method."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weigh

MOST_GROUPS = 20
"""Leaving out less than a twentieth of a split would seldom move its threshold or its quantiles."""

Groups = NDArray[np.intp]
"""The number of each sequence's group."""
Deviations = NDArray[np.float64]
"""A score's change without each group, along the last axis, scaled so that their squares sum to its variance.

Those of a difference or a mean of scores on one ground truth are the difference or the mean of theirs.
"""


def deal(truth_hash: str, clusters: Sequence[str]) -> Groups:
    """Sequences of one cluster stay together. All entries on one truth get the same groups, so they pair."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(clusters))}
    # Unlike Generator's, its stream never changes.
    order = np.random.RandomState(int(truth_hash[:8], 16)).permutation(len(numbers))
    return np.asarray(order[[numbers[name] for name in clusters]] % MOST_GROUPS, np.intp)


def leave_out(rows: NDArray[Any], groups: Groups) -> NDArray[np.float64]:
    """The sum of all rows, and then their sum without each group."""
    sums = np.zeros((groups.max() + 3, *rows.shape[1:]))
    for group in range(len(sums) - 2):
        sums[group + 1] = rows[groups == group].sum(axis=0, dtype=np.float64)
    # Subtracting from the total would leave rounding errors where there should be nothing.
    before, after = sums.cumsum(axis=0), sums[::-1].cumsum(axis=0)[::-1]
    return np.concatenate([before[-1:], before[:-2] + after[2:]])


def deviations_of(values: NDArray[np.float64]) -> Deviations:
    """From a score on each of the sums of `leave_out`, along the last axis."""
    groups = values.shape[-1] - 1
    return np.asarray((values[..., 1:] - values[..., :1]) * np.sqrt((groups - 1) / groups))


def weighted_deviations(
    metrics: Sequence[Metric],
    scores: Mapping[str, float | None],
    deviations: Mapping[str, Deviations],
    weights: Mapping[str, float],
) -> Deviations | None:
    """Those of the weighted score. None if a metric that has a part in it has none."""
    unknown = np.full(max(map(len, deviations.values()), default=1), np.nan)
    moved = {
        name: score + np.concatenate([[0], deviations.get(name, unknown)])
        for name, score in scores.items()
        if score is not None
    }
    values = weigh(metrics, moved, weights, _mean_of_defined)
    return None if values is None or np.isnan(values).any() else values[1:] - values[0]


def _mean_of_defined(pairs: Iterable[tuple[Any, float]]) -> Any:
    known = [(value, weight) for value, weight in pairs if value is not None]
    total = sum(weight for _, weight in known)
    return sum(value * weight for value, weight in known) / total if total else None


def combined_deviations(parts: Sequence[Deviations], weights: Sequence[float]) -> Deviations:
    """Those of a weighted mean of scores on unrelated splits."""
    return np.concatenate([own * weight / sum(weights) for own, weight in zip(parts, weights, strict=True)])


RESAMPLES = 1000
Resamples = NDArray[np.float32]
"""Scores that other splits like this one might have given, along the last axis."""


def resamples_of(score: float, deviations: Deviations) -> Resamples:
    """A multiplier bootstrap. All entries on one truth get the same multipliers, so they pair."""
    # Not a matrix product, which starts threads, and whose rounding differs between machines.
    return np.asarray(score + np.einsum("g,gr->r", deviations, multipliers(len(deviations))), np.float32)


@functools.cache
def multipliers(groups: int) -> NDArray[np.float64]:
    """A row for each group, from Student's distribution, since the deviations only estimate the variance."""
    generator = np.random.RandomState(groups)
    normal = generator.standard_normal((groups, RESAMPLES))
    return np.asarray(normal / np.sqrt(generator.chisquare(groups - 1, RESAMPLES) / (groups - 1)))
