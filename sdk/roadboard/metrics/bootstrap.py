"""Intervals from a paired bootstrap over sequences. docs/uncertainty.md explains and checks the method."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weigh

RESAMPLES = 1000
FEWEST_SEQUENCES = 5
_MOST_UNDEFINED = 0.012
"""A metric that rests on fewer than about five sequences is undefined in more of the resamples than this."""
_CHUNK = 100

Interval = tuple[float, float]
Resamples = NDArray[np.float32]
"""A score for each resample along the last axis; NaN where it is undefined."""
CombineMany = Callable[[Mapping[str, NDArray[Any]], NDArray[Any]], Sequence[Mapping[str, float | None]]]
"""Gives the scores for statistics and each row of multiplicities."""


def multiplicities(truth_hash: str, sequences: int) -> NDArray[np.float64]:
    """How often each resample holds each sequence. All entries on one truth get the same, so they pair."""
    generator = np.random.RandomState(
        int(truth_hash[:8], 16)
    )  # Unlike Generator's, its stream never changes.
    picks = generator.randint(sequences, size=(RESAMPLES, sequences), dtype=np.int32)
    return np.stack([np.bincount(row, minlength=sequences) for row in picks]).astype(np.float64)


def pooled_many(
    rows: Mapping[str, NDArray[Any]], counts: NDArray[np.float64]
) -> Iterator[dict[str, NDArray[Any]]]:
    """For each line of `counts`, the sum of the sequences' rows, each taken so many times."""
    floats = {name: array.astype(np.float64) for name, array in rows.items()}
    for start in range(0, len(counts), _CHUNK):
        chunk = counts[start : start + _CHUNK]
        sums = {name: np.tensordot(chunk, array, 1) for name, array in floats.items()}
        for number in range(len(chunk)):
            yield {name: array[number] for name, array in sums.items()}


def resample(
    metrics: Sequence[Metric],
    combine_many: CombineMany,
    statistics: Mapping[str, NDArray[Any]],
    scores: Mapping[str, float | None],
    counts: NDArray[np.float64],
) -> Resamples:
    """A row for each of the metrics."""
    whole, *others = combine_many(statistics, np.vstack([np.ones(counts.shape[1]), counts]))
    values = np.array([[each[metric.name] for each in (scores, whole, *others)] for metric in metrics], float)
    # Statistics may be coarser than the exact score. This takes out their error on the whole split.
    corrected = values[:, 2:] + (values[:, :1] - values[:, 1:2])
    lowest, highest = np.array([[[m.clip(end)] for m in metrics] for end in (-np.inf, np.inf)])
    return np.asarray(corrected.clip(lowest, highest), np.float32)


@functools.cache
def tail_share(sequences: int) -> float:
    """Under 2.5%, as plain percentiles are too narrow for few sequences: Hesterberg's expanded interval."""
    from scipy.special import ndtr, stdtrit

    return float(ndtr(stdtrit(sequences - 1, 0.025) * math.sqrt(sequences / (sequences - 1))))


def bounds(draws: NDArray[Any], sequences: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The 95% interval's ends along the last axis, or NaN where too many resamples are undefined."""
    ordered = np.sort(draws, axis=-1)  # NaN goes last.
    defined = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    cut = np.maximum((tail_share(sequences) * (defined + 1)).astype(int) - 1, 0)
    low, high = (
        np.where(
            defined >= (1 - _MOST_UNDEFINED) * draws.shape[-1], np.take_along_axis(ordered, place, -1), np.nan
        )
        for place in (cut, defined - 1 - cut)
    )
    return low[..., 0].astype(np.float64), high[..., 0].astype(np.float64)


def interval(
    draws: Resamples, score: float | None, sequences: int, metric: Metric | None = None
) -> Interval | None:
    """It always holds the score. Its ends keep six decimals, or more where the metric shows over four."""
    low, high = bounds(draws, sequences)
    if score is None or not (math.isfinite(low) and math.isfinite(high)):
        return None
    digits = max(6, metric.decimals + math.ceil(math.log10(metric.scale)) + 2) if metric else 6
    return min(round(float(low), digits), score), max(round(float(high), digits), score)


def weighted_resamples(
    metrics: Sequence[Metric], draws: Resamples, weights: Mapping[str, float]
) -> Resamples:
    """The weighted score of every resample. `draws` has a row for each of the metrics."""
    rows = {metric.name: row for metric, row in zip(metrics, draws, strict=True)}
    return weigh(metrics, rows, weights, _mean_of_defined)


def _mean_of_defined(pairs: Iterable[tuple[Resamples, float]]) -> Resamples:
    # A track may have dropped a metric that the weights name.
    values, weights = zip(*(list(pairs) or [(np.full(RESAMPLES, np.nan, np.float32), 1)]), strict=True)
    rows = np.stack(values)
    shares = np.where(np.isnan(rows), 0, np.array(weights, float)[:, None])
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(rows) * shares).sum(axis=0) / shares.sum(axis=0), np.float32)
