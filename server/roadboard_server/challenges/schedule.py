"""What the clock means for a split and its challenge."""

import enum
from datetime import datetime

from roadboard_server.challenges.config import FrozenView
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.read_only import require_not_archived
from roadboard_server.errors import Conflict
from roadboard_server.times import readable_time


class Phase(enum.StrEnum):
    UPCOMING = "upcoming"
    OPEN = "open"
    CLOSED = "closed"
    FINAL = "final"


def phase_of(split: Split, now: datetime) -> Phase:
    settings = split.settings
    if split.challenge.is_archived:
        return Phase.FINAL if split.finalized_at else Phase.CLOSED
    if split.finalized_at:
        return Phase.OPEN if split.is_benchmark and split.is_after_final(now) else Phase.FINAL
    is_shut = settings.closed and not (split.closed_at and now < split.closed_at)
    if is_shut or (settings.closes_at and now > settings.closes_at):
        return Phase.CLOSED
    return Phase.UPCOMING if settings.opens_at and now < settings.opens_at else Phase.OPEN


def closing_of(split: Split) -> datetime | None:
    """By its date or by hand, whichever comes first. It may lie ahead."""
    return min(filter(None, (split.settings.closes_at, split.closed_at)), default=None)


def is_frozen(split: Split, now: datetime) -> bool:
    """One that has begun stays so, even if the clock steps back."""
    return split.frozen_at is not None and (split.frozen_at <= now or split.frozen_view is not None)


def hold_frozen_view(split: Split, now: datetime) -> None:
    """Keeps what the public sees until the reveal. Call it before changing the split or its challenge."""
    if split.frozen_view is None and is_frozen(split, now):
        split.frozen_view = FrozenView(
            **split.settings.ranking_config(),
            protocol=split.truth.facts["protocol"],
            truth_hash=split.truth.hash,
            undefined_metrics=split.truth.undefined_metrics,
            list_by=split.settings.list_by,
            combined=split.challenge.combined,
        )


def require_open(split: Split, now: datetime, declared_at: datetime | None = None) -> None:
    """`declared_at` is when the upload's SHA-256 was given."""
    require_not_archived(split.challenge)
    settings, phase = split.settings, phase_of(split, now)
    if phase is Phase.OPEN:
        return
    if phase is Phase.UPCOMING and settings.opens_at:
        raise Conflict(f"This split opens at {readable_time(settings.opens_at)}.")
    if phase is Phase.FINAL or settings.closed:
        raise Conflict("This split is closed to submissions.")
    if reason := lateness(split, now, declared_at):
        raise Conflict(reason)


def lateness(split: Split, last_byte_at: datetime, declared_at: datetime | None) -> str | None:
    """Why a file is too late by the split's present dates, if it is."""
    closing, grace_end = split.settings.closes_at, split.settings.grace_ends_at
    if not (closing and grace_end) or last_byte_at <= closing or split.is_after_final(last_byte_at):
        return None
    closed = f"This split closed at {readable_time(closing)}"
    if grace_end == closing:
        return f"{closed}."
    if not (declared_at and declared_at <= closing):
        return f"{closed}. Its grace period is for uploads whose SHA-256 was declared before that."
    if last_byte_at > grace_end:
        return f"{closed}, and its grace period ended at {readable_time(grace_end)}."
    return None


def rosters_lock_at(challenge: Challenge) -> datetime | None:
    """The last closing, so that teams can still change between two phases.

    With a running benchmark, only the hidden splits that are not final yet lock them.
    """
    closings, splits = [], challenge.splits
    if any(split.is_benchmark for split in splits):
        splits = [split for split in splits if not (split.finalized_at or split.labels_public)]
    for split in splits:
        if ends := [*filter(None, (closing_of(split), split.finalized_at))]:
            closings.append(min(ends))
        elif not (split.labels_public or split.settings.closed):
            return None
    return max(closings, default=None)
