"""Where a challenge stands as a whole, and which of its dates comes next."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.schedule import Phase, phase_of

_UNITS = (("day", timedelta(days=1)), ("hour", timedelta(hours=1)), ("minute", timedelta(minutes=1)))


@dataclass(frozen=True)
class NextDate:
    split: str
    opens: bool
    """If false, the split closes then."""
    at: datetime
    time_left: str
    """In words and rounded down, such as `12 days`."""


@dataclass(frozen=True)
class Progress:
    phase: Phase
    next_date: NextDate | None


def deciding_splits(challenge: Challenge) -> list[Split]:
    """The hidden ones, since a public split often stays open for ever. Not one that has never opened."""
    begun = [
        split
        for split in challenge.splits
        if not split.settings.closed or split.closed_at or split.finalized_at
    ]
    return [split for split in begun if not split.labels_public] or begun or challenge.splits


def progress_of(challenge: Challenge) -> Progress:
    phases = {split: by_the_clock(phase_of, split) for split in challenge.splits}
    deciding = deciding_splits(challenge)
    ahead = [split for split in deciding if phases[split] in (Phase.UPCOMING, Phase.OPEN)]
    if not deciding:
        return Progress(Phase.UPCOMING, None)
    if not ahead or challenge.is_archived:
        return Progress(Phase.FINAL if deciding[-1].finalized_at else Phase.CLOSED, None)
    is_open = Phase.OPEN in phases.values()
    dates = filter(None, (by_the_clock(_next_date, split) for split in (ahead if is_open else phases)))
    return Progress(
        Phase.OPEN if is_open else Phase.UPCOMING, min(dates, key=lambda date: date.at, default=None)
    )


def _next_date(split: Split, now: datetime) -> NextDate | None:
    phase = phase_of(split, now)
    at = {Phase.UPCOMING: split.settings.opens_at, Phase.OPEN: split.settings.closes_at}.get(phase)
    if at is None or split.finalized_at:
        return None
    return NextDate(split.name, phase is Phase.UPCOMING, at, _in_words(at - now))


def _in_words(span: timedelta) -> str:
    """From two of a unit on, since "1 day" would stand for anything up to 47 hours."""
    counts = (f"{span // unit:,} {name}s" for name, unit in _UNITS if span >= 2 * unit)
    return next(counts, "under 2 minutes")
