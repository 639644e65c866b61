"""All times are in UTC, and are shown with their zone."""

from contextvars import ContextVar
from datetime import UTC, datetime, timedelta

times_read: ContextVar[list[datetime] | None] = ContextVar("times read", default=None)
"""Where it is set, each reading of the clock is added to it."""


def utc_now() -> datetime:
    now = datetime.now(UTC)
    if (read := times_read.get()) is not None:
        read.append(now)
    return now


def readable_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def next_whole_second(moment: datetime) -> datetime:
    """Rounds up, so that whoever waits until the time shown is not early."""
    return moment + timedelta(microseconds=-moment.microsecond % 1_000_000)
