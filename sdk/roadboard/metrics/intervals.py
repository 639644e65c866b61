"""95% intervals from a score's deviations, and the words for when there are none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from roadboard.metrics.jackknife import Deviations
from roadboard.metrics.metric import FEWEST_SEQUENCES, Metric
from roadboard.metrics.weighting import weighted_score

ROUGH_BELOW = 20
"""With fewer sequences, intervals are not promised to cover 95%."""

_ROUNDING_ERROR = 1e-12

Interval = tuple[float, float]


def t_quantile(freedom: NDArray[np.float64]) -> NDArray[np.float64]:
    """Student's 97.5% point by Fisher's expansion, within 1% from two degrees of freedom on."""
    terms = (1.959964, 2.372271, 2.822499, 2.555850, 1.589534)
    return np.asarray(np.polyval(terms[::-1], 1 / freedom))


def margins(deviations: Deviations) -> NDArray[np.float64]:
    """Half the width of each interval. It is wider if a few groups make most of the variance."""
    groups, squares = deviations.shape[-1], deviations * deviations
    variance = squares.sum(axis=-1)
    shares = squares / np.where(variance > 0, variance, 1)[..., None]
    kurtosis = np.maximum(groups * (shares * shares).sum(axis=-1), 1)
    # Satterthwaite's: those of a chi-squared variable that is as uncertain as this variance.
    freedom = np.minimum(2 * groups / (kurtosis - (groups - 3) / (groups - 1)), groups - 1)
    return np.asarray(t_quantile(freedom) * np.sqrt(variance))


def score_interval(score: float | None, deviations: Deviations, metric: Metric) -> Interval | None:
    """It holds the score, and lies within the metric's range. A score that never varies has none."""
    margin = float(margins(deviations))
    if score is None or not _varies(score, margin):
        return None
    low, high = score - margin, score + margin
    if metric.lowest is not None and metric.highest is not None and metric.lowest < score < metric.highest:
        span = metric.highest - metric.lowest
        ends = _wilson((score - metric.lowest) / span, margin / span)
        low, high = (metric.lowest + span * end for end in ends)
    return _rounded(metric.clip(low), score, metric.clip(high), metric)


def _varies(value: float, margin: float) -> bool:
    """A split on which nothing varies cannot tell how much would on another. Rounding errors do not count."""
    return _ROUNDING_ERROR * max(abs(value), 1) < margin < math.inf


def _wilson(share: float, margin: float) -> Interval:
    """For the number of trials that would give this margin. It reaches further on the side with more room."""
    pull = margin**2 / (share * (1 - share))
    centre, reach = share + pull / 2, math.hypot(margin, pull / 2)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)


def difference_intervals(
    gaps: Sequence[float], deviations: Deviations, metric: Metric
) -> list[Interval | None]:
    """With a row of deviations for each. Verdicts and marks all come from these, so they always agree."""
    is_bounded = metric.lowest is not None and metric.highest is not None
    most = metric.clip(math.inf) - metric.clip(-math.inf) if is_bounded else math.inf
    return [
        _rounded(max(gap - margin, -most), gap, min(gap + margin, most), metric)
        if _varies(gap, margin)
        else None
        for gap, margin in zip(gaps, margins(deviations).tolist(), strict=True)
    ]


def holds_zero(interval: Interval) -> bool:
    return interval[0] <= 0 <= interval[1]


def is_level(gap: float, interval: Interval | None) -> bool | None:
    """Whether a difference could be chance. None if nothing tells."""
    return holds_zero(interval) if interval else None if gap else True


def _rounded(low: float, value: float, high: float, metric: Metric) -> Interval:
    """To six decimals, or more where the metric shows over four."""
    digits = max(6, metric.decimals + math.ceil(math.log10(metric.scale)) + 2)
    return min(round(float(low), digits), value), max(round(float(high), digits), value)


def may_weigh(
    metrics: Sequence[Metric],
    scores: Mapping[str, float | None],
    intervals: Mapping[str, object],
    weights: Mapping[str, float],
) -> bool:
    """Whether a weighted score gets an interval. The limits are those at which Overall's was measured."""
    zeros = {name: 0.0 for name, score in scores.items() if score is not None}
    upright = [replace(metric, higher_is_better=True) for metric in metrics]
    sixths = [
        round(6 * (weighted_score(upright, zeros | {name: 1.0}, weights) or 0), 9)
        for name in zeros
        if not intervals.get(name)
    ]
    return max(sixths, default=0) <= 1 and round(sum(sixths), 6) <= 2


WEIGHTED_NOTE = "The weighted score has no interval, since too much of its weight is on metrics without one."


def interval_note(
    count: int,
    unit: str,
    are_clusters: bool,
    too_few: Sequence[Metric],
    constant: Sequence[Metric],
    unknown: Sequence[Metric],
) -> str:
    """Says what the intervals rest on, and why some metrics have none. It is empty if all is as usual."""
    counted = f"{count:,} {unit}{'s' * (count != 1)}"
    sentences = [f"Intervals count {unit}s, since the sequences of one {unit} are alike."] * are_clusters
    if count < FEWEST_SEQUENCES:
        reason = (
            f"The scores rest on only {counted}, so there are no intervals. They need {FEWEST_SEQUENCES}."
        )
        return " ".join([*sentences, reason])
    if count < ROUGH_BELOW:
        sentences.append(f"With only {counted}, the intervals are rough, and may be too narrow.")
    for fewest in dict.fromkeys(metric.fewest_sequences for metric in too_few):
        labels = _listed([metric for metric in too_few if metric.fewest_sequences == fewest])
        sentences.append(
            f"An interval of {labels} needs {fewest} {unit}s that define the metric."
            if fewest
            else f"No interval of {labels} is shown, since none is reliable."
        )
    if constant:
        sentences.append(f"There is no interval of {_listed(constant)} where it is the same on every {unit}.")
    if unknown:
        sentences.append(f"The stored statistics are not enough for an interval of {_listed(unknown)}.")
    return " ".join(sentences)


def _listed(metrics: Sequence[Metric]) -> str:
    *others, last = (metric.label for metric in metrics)
    return f"{', '.join(others)} or {last}" if others else last
