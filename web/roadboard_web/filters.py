"""Jinja filters that format runtimes and frame rates, and fit an axis to intervals."""

import math
from collections.abc import Iterable
from typing import Any

from roadboard.metrics.metric import Metric
from roadboard.tracks.base import Track


def milliseconds(runtime: float | None) -> str:
    return "" if runtime is None else f"{runtime:,.0f} ms" if 100 <= runtime < 1e9 else f"{runtime:.3g} ms"


def frame_rate(frame_dt: int | None, track: Track) -> str:
    """`frame_dt` is the number of frames that a method skips between two predictions."""
    if frame_dt is None or frame_dt < 0:
        return ""
    if track.capture_hz:
        return f"{track.capture_hz / (frame_dt + 1):.3g} Hz"
    return f"1 frame in {frame_dt + 1}" if frame_dt else "every frame"


def interval_axis(entries: Iterable[Any], metric: Metric) -> tuple[float, float] | None:
    """Returns the ends of an axis that holds the entries' intervals. They are round numbers when shown."""
    ends = [metric.scale * end for entry in entries for end in entry.interval or ()]
    if not ends:
        return None
    step = 10.0 ** math.floor(math.log10(max((max(ends) - min(ends)) / 10, 10.0**-metric.decimals)))
    low, high = step * math.floor(min(ends) / step), step * math.ceil(max(ends) / step)
    return metric.clip(low / metric.scale), metric.clip(high / metric.scale)
