"""Draws splits from a population, and counts how often their intervals hold the population's scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics import jackknife
from roadboard.metrics.intervals import Interval, difference_intervals, is_level, may_weigh, score_interval
from roadboard.metrics.metric import Metric
from roadboard.metrics.rank_bootstrap import RankBootstrap, rank_ranges
from roadboard.metrics.weighting import weighted_score
from roadboard.tracks.result import Result

Tallies = dict[str, list[bool]]
"""For each figure, whether each interval that was shown held the truth."""

_WEIGHTED = Metric.fraction("weighted", "Weighted", "")


class Population(Protocol):
    size: int
    weights: dict[str, float]
    """For a weighted score."""

    def results(self, picks: NDArray[Any], truth_hash: str) -> list[Result]:
        """Each method's, on a split of these members."""


@dataclass(frozen=True)
class _Figure:
    metric: Metric
    score: float
    deviations: jackknife.Deviations


def _figures(result: Result, weights: dict[str, float]) -> dict[str, _Figure]:
    """Those that have an interval."""
    metrics, scores = result.definitions, result.metrics
    figures = {
        metric.label: _Figure(metric, scores[metric.name] or 0, result.deviations[metric.name])
        for metric in metrics
        if result.intervals[metric.name]
    }
    deviations = jackknife.weighted_deviations(metrics, scores, result.deviations, weights)
    if deviations is not None and may_weigh(metrics, scores, result.intervals, weights):
        figures["Weighted"] = _Figure(_WEIGHTED, weighted_score(metrics, scores, weights) or 0, deviations)
    return figures


def true_scores(population: Population) -> list[dict[str, float]]:
    return [
        {metric.label: result.metrics[metric.name] or 0 for metric in result.definitions}
        | {"Weighted": weighted_score(result.definitions, result.metrics, population.weights) or 0}
        for result in population.results(np.arange(population.size), "0")
    ]


def run(population: Population, true: Sequence[dict[str, float]], size: int, trials: int) -> Tallies:
    rng, previous = np.random.default_rng(size), None
    tallies: Tallies = defaultdict(list)

    def count(name: str, interval: Interval | None, value: float) -> None:
        tallies[name].append(interval is not None and interval[0] <= value <= interval[1])

    for _ in range(trials):
        results = population.results(rng.integers(population.size, size=size), rng.bytes(4).hex())
        methods = [_figures(result, population.weights) for result in results]
        for label, own in methods[0].items():
            count(label, score_interval(own.score, own.deviations, own.metric), true[0][label])
            if other := methods[1].get(label):
                count(f"{label}, paired", _difference(own, other), true[0][label] - true[1][label])
        main = results[0].definitions[0].label
        if not all(main in each for each in methods):
            continue
        field = [each[main] for each in methods]
        if previous:
            joined = jackknife.combined_deviations([previous.deviations, field[0].deviations], [1, 2])
            mean = (previous.score + 2 * field[0].score) / 3
            count("Combined", score_interval(mean, joined, previous.metric), true[0][main])
        previous = field[0]
        if len(field) > 2:
            _count_ranks(field, [each[main] for each in true], count)
    return tallies


def _difference(first: _Figure, second: _Figure) -> Interval | None:
    paired = first.deviations - second.deviations
    return difference_intervals([first.score - second.score], paired[None], first.metric)[0]


def _count_ranks(
    field: Sequence[_Figure], true: Sequence[float], count: Callable[[str, Interval, float], None]
) -> None:
    leader = max(field, key=lambda each: each.score)
    draws = [jackknife.resamples_of(each.score, each.deviations) for each in field]
    are_level = [is_level(leader.score - each.score, _difference(leader, each)) for each in field]
    for ranks, own in zip(rank_ranges(RankBootstrap(draws).ranks(draws), are_level), true, strict=True):
        count("Range of ranks", ranks, 1 + sum(other > own for other in true))
