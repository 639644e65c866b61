"""What a split's pages show by the clock. A cached page asks the same questions again before it is sent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import TypeVar

from roadboard_server.challenges.models import Split
from roadboard_server.times import utc_now

Answer = TypeVar("Answer")
ClockReadings = dict[tuple[Callable[[Split, datetime], object], Split], object]

_readings: ContextVar[ClockReadings | None] = ContextVar("clock readings", default=None)


def by_the_clock(question: Callable[[Split, datetime], Answer], split: Split) -> Answer:
    """The answer now. The question may look only at what is loaded of the split."""
    answer = question(split, utc_now())
    if (readings := _readings.get()) is not None:
        readings.setdefault((question, split), answer)
    return answer


@contextmanager
def recorded_readings() -> Iterator[ClockReadings]:
    readings: ClockReadings = {}
    token = _readings.set(readings)
    try:
        yield readings
    finally:
        _readings.reset(token)


def still_hold(readings: ClockReadings) -> bool:
    return all(question(split, utc_now()) == answer for (question, split), answer in readings.items())
