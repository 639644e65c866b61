"""Keeps each board's standings in memory until its split's version moves.

Every view reads that version from the database, so no process ever shows a board that is out of date.
"""

import threading
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import BoardRow, load_rows
from roadboard_server.leaderboards.privacy import listed_at
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.site import Site
from roadboard_server.submissions.models import FinalEntry, Listing, Submission
from roadboard_server.submissions.unranked_teams import SAW_LABELS, unranked_team_ids

Kept = TypeVar("Kept")

_MOST_DATED_BOARDS = 6


class _Memory:
    def __init__(self) -> None:
        self.kept: dict[Hashable, tuple[Hashable, Any]] = {}
        self.lines: WeakValueDictionary[tuple[int, str], BoardRow] = WeakValueDictionary()
        self.dated_slots: dict[Hashable, int] = {}
        self.locks: dict[Hashable, threading.Lock] = {}


_slots_lock = threading.Lock()
_memories: WeakKeyDictionary[object, _Memory] = WeakKeyDictionary()


def remembered(session: Session, slot: Hashable, version: Hashable, make: Callable[[], Kept]) -> Kept:
    """Views that arrive together wait for one of them to do the work."""
    memory = _memory(session)
    with memory.locks.setdefault(slot, threading.Lock()):
        if slot not in memory.kept or memory.kept[slot][0] != version:
            memory.kept[slot] = version, make()
        return cast(Kept, memory.kept[slot][1])


def version_of(split: Split) -> Hashable:
    return split.board_version, split.frozen_at, split.truth_id, split.finalized_at, split.labels_public


def standings_of(
    session: Session, split: Split, as_of: datetime | None = None, live: bool = False
) -> Standings:
    """What the public sees: now, or at a past time less what has since been hidden."""
    present = None if live else split.frozen_at
    moment = min(filter(None, (as_of, present)), default=None)
    slot = (split.id, live) if moment == present else _dated_slot(session, (split.id, moment))
    ranking = split.live_ranking if live else split.ranking
    version = (split.id, version_of(split), moment, live, repr(ranking))
    return remembered(session, slot, version, lambda: _read_board(session, split, ranking, moment, present))


def final_standings(session: Session, split: Split) -> Standings:
    def read() -> Standings:
        awards = sa.select(FinalEntry.submission_id, FinalEntry.award).where(FinalEntry.split_id == split.id)
        lines = final_rows(session, split, split.ranking)
        return Standings(split.ranking, lines, awards=dict(session.execute(awards).all()))

    return remembered(session, (split.id, "final"), (version_of(split), repr(split.ranking)), read)


def final_rows(session: Session, split: Split, ranking: Ranking) -> list[BoardRow]:
    finals = sa.select(Listing.id).join(FinalEntry, FinalEntry.submission_id == Listing.submission_id)
    listing_ids = set(session.scalars(finals.where(FinalEntry.split_id == split.id, listed_at(None))))
    return sorted(_lines(session, split, ranking, listing_ids).values(), key=_age)


def latest_rows(session: Session, split: Split, ranking: Ranking) -> list[BoardRow]:
    """Each team's latest public entry per method, oldest first."""
    return _read_lines(session, split, ranking, split.frozen_at, split.frozen_at)[0]


def warm_boards(site: Site) -> None:
    """So that a view seldom has to wait for a large board."""
    with site.db.read() as session:
        for split in session.scalars(sa.select(Split)).all():
            standings = standings_of(session, split)
            _ = standings.best, standings.history, standings.declared, standings.places


def _read_board(
    session: Session, split: Split, ranking: Ranking, moment: datetime | None, present: datetime | None
) -> Standings:
    so_far = (Listing.split_id == split.id, sa.true() if moment is None else Listing.since <= moment)
    # Before the lines, so that a change in between cannot make the board's link show more than the board.
    last_end = Listing.until if moment is None else sa.case((Listing.until <= moment, Listing.until))
    changes = session.execute(
        sa.select(sa.func.max(Listing.since), sa.func.max(last_end)).where(*so_far)
    ).one()
    # Counting private or anonymous entries would give them away.
    masked = sa.select(Listing.submission_id).where(
        Listing.split_id == split.id, listed_at(present), Listing.team_name.is_(None)
    )
    named = (
        sa.select(Submission.team_id, sa.func.count(Listing.submission_id.distinct()))
        .select_from(Listing)
        .join(Submission)
    )
    attempts = session.execute(
        named.where(
            *so_far, Listing.team_name.is_not(None), Listing.submission_id.not_in(masked.correlate(None))
        ).group_by(Submission.team_id)
    ).all()
    shown, earlier = _read_lines(session, split, ranking, moment, present)
    return Standings(
        ranking, shown, earlier, dict(attempts), changed_at=max(filter(None, changes), default=None)
    )


def _read_lines(
    session: Session, split: Split, ranking: Ranking, moment: datetime | None, present: datetime | None
) -> tuple[list[BoardRow], list[BoardRow]]:
    """The latest of each method at that moment, and those that they had replaced."""
    flags = listed_at(moment), listed_at(present)
    query = sa.select(Listing.id, flags[0].label("was"), flags[1].label("now"))
    listings = session.execute(query.where(Listing.split_id == split.id, sa.or_(*flags))).all()
    lines = _lines(session, split, ranking, {listing_id for listing_id, _, _ in listings})
    still_listed = {
        lines[listing_id].entry.submission_id: lines[listing_id] for listing_id, _, now in listings if now
    }
    then = sorted((lines[listing_id] for listing_id, was, _ in listings if was), key=_age)
    nows = [still_listed.get(line.entry.submission_id) for line in then]
    # First, since an entry that is anonymous now could be traced by what it replaces under its old name.
    then = [
        line.less_what_is_hidden(now) if now and now is not line else line
        for line, now in zip(then, nows, strict=True)
    ]
    unranked = unranked_team_ids(session, split, present)
    # The mark on an anonymous entry would name its team.
    nows = [
        None if line.team_id in unranked and not line.entry.team else now
        for line, now in zip(then, nows, strict=True)
    ]
    then = [line.unranked(SAW_LABELS) if line.team_id in unranked else line for line in then]
    latest = {line.row: line for line in then}
    shown: list[BoardRow] = []
    earlier: list[BoardRow] = []
    for line, now in zip(then, nows, strict=True):
        if now:
            (shown if latest[line.row] is line else earlier).append(line)
    return shown, earlier


def _lines(session: Session, split: Split, ranking: Ranking, listing_ids: set[int]) -> dict[int, BoardRow]:
    """The last version of the board still holds most of them."""
    known, key = _memory(session).lines, repr(ranking)
    lines = {listing_id: line for listing_id in listing_ids if (line := known.get((listing_id, key)))}
    for listing_id, line in load_rows(session, split, ranking, listing_ids - lines.keys()).items():
        lines[listing_id] = known[listing_id, key] = line
    return lines


def _dated_slot(session: Session, board: Hashable) -> Hashable:
    """Dated boards take turns in a few slots, so that no number of links fills the memory."""
    slots = _memory(session).dated_slots
    with _slots_lock:
        if board not in slots:
            slots[board] = len(slots) if len(slots) < _MOST_DATED_BOARDS else slots.pop(next(iter(slots)))
        slots[board] = slots.pop(board)
        return "dated", slots[board]


def _age(line: BoardRow) -> int:
    return line.arrival


def _memory(session: Session) -> _Memory:
    return _memories.setdefault(session.get_bind().engine.pool, _Memory())
