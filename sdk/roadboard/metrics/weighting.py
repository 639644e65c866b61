"""Means of several metrics."""

import math
from collections.abc import Iterable, Mapping

from roadboard.metrics.metric import Metric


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
        rows.items(), key=lambda row: (row[1][metric.name] is None, sign * (row[1][metric.name] or 0))
    )


def weighted_score(
    metrics: Iterable[Metric], scores: Mapping[str, float | None], weights: Mapping[str, float]
) -> float | None:
    """`weights` names metrics, or groups for their mean. Where lower is better, 1 - score counts."""
    members: dict[str, list[tuple[float | None, float]]] = {name: [] for name in weights}
    for metric in metrics:
        score = scores.get(metric.name)
        for name in members.keys() & {metric.name, metric.group}:
            members[name].append((score if score is None or metric.higher_is_better else 1 - score, 1))
    return weighted_mean((weighted_mean(members[name]), weight) for name, weight in weights.items())
