"""What a split's pages show by the clock. A cached page asks the same questions again before it is sent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from roadboard_server.challenges.models import Split
from roadboard_server.times import times_read, utc_now

Answer = TypeVar("Answer")


@dataclass
class ClockReadings:
    answers: dict[tuple[Callable[[Split, datetime], object], Split], object] = field(default_factory=dict)
    others: list[datetime] = field(default_factory=list)
    """Those that went past `by_the_clock`. They cannot be repeated, so their page is never sent again."""


_readings: ContextVar[ClockReadings | None] = ContextVar("clock readings", default=None)


def by_the_clock(question: Callable[[Split, datetime], Answer], split: Split) -> Answer:
    """The answer now. The question may look only at what is loaded of the split."""
    answer = question(split, now := utc_now())
    if (readings := _readings.get()) is not None:
        readings.answers.setdefault((question, split), answer)
        readings.others.remove(now)
    return answer


@contextmanager
def recorded_readings() -> Iterator[ClockReadings]:
    readings = ClockReadings()
    token, other_token = _readings.set(readings), times_read.set(readings.others)
    try:
        yield readings
    finally:
        _readings.reset(token)
        times_read.reset(other_token)


def still_hold(readings: ClockReadings) -> bool:
    return not readings.others and all(
        question(split, utc_now()) == answer for (question, split), answer in readings.answers.items()
    )
