"""Small figures as pages word them."""

import math
from collections.abc import Iterable
from typing import Any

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


def interval_axis(entries: Iterable[Any]) -> tuple[float, float] | None:
    ends = [end for entry in entries for end in entry.interval or ()]
    return (math.floor(100 * min(ends)) / 100, math.ceil(100 * max(ends)) / 100) if ends else None
