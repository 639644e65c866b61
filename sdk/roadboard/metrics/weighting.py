"""Means of several metrics."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from roadboard.metrics.metric import Metric

Value = TypeVar("Value")


def weighted_mean(pairs: Iterable[tuple[float | None, float]]) -> float | None:
    """Of (value, weight) pairs. A None drops out."""
    known = [(value, weight) for value, weight in pairs if value is not None]
    total = math.fsum(weight for _, weight in known)
    return math.fsum(value * weight for value, weight in known) / total if total else None


def weakest_first(
    rows: Mapping[str, Mapping[str, float | None]], metric: Metric
) -> list[tuple[str, Mapping[str, float | None]]]:
    """Rows without a score come last."""
    sign = 1 if metric.higher_is_better else -1
    return sorted(
        rows.items(), key=lambda row: (row[1].get(metric.name) is None, sign * (row[1].get(metric.name) or 0))
    )


def weighted_metrics(metrics: Iterable[Metric], names: Iterable[str]) -> list[Metric]:
    """Those that are named, or are in a group that is named."""
    names = set(names)
    return [metric for metric in metrics if metric.name in names or metric.group in names]


def weigh(
    metrics: Sequence[Metric],
    values: Mapping[str, Value],
    weights: Mapping[str, float],
    mean: Callable[[Iterable[tuple[Value, float]]], Value],
) -> Value:
    """The weighted score, of numbers or of arrays, by a `mean` of (value, weight) pairs of that kind.

    `weights` names metrics, or groups for their mean. Among fractions, 1 - score counts where lower is
    better. Other metrics count as they are, which has a meaning only if they share a unit and a direction.
    """
    groups = [weighted_metrics(metrics, [name]) for name in weights]
    are_fractions = all(metric.is_fraction for group in groups for metric in group)

    def oriented(metric: Metric) -> Any:
        value: Any = values.get(metric.name)
        return 1 - value if are_fractions and not metric.higher_is_better and value is not None else value

    terms = [mean((oriented(metric), 1) for metric in group) for group in groups]
    return mean(zip(terms, weights.values(), strict=True))


def weighted_score(
    metrics: Sequence[Metric], scores: Mapping[str, float | None], weights: Mapping[str, float]
) -> float | None:
    """`weigh` for one entry's scores. A None drops out."""
    return weigh(metrics, scores, weights, weighted_mean)
