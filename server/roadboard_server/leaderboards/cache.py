"""Keeps each board's standings in memory until its split's version moves.

Every view reads that version from the database, so no process ever shows a board that is out of date.
What a board may show is decided in privacy.py.
"""

import threading
from collections.abc import Callable, Hashable
from datetime import datetime
from functools import partial
from typing import Any, ClassVar, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.missing_tracks import MissingTrack
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards import privacy
from roadboard_server.leaderboards.entries import BoardRow, load_rows
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.site import Site
from roadboard_server.submissions.models import FinalEntry

Value = TypeVar("Value")

_MOST_DATED_BOARDS = 6


class BoardCache:
    """One database's, in this process."""

    _by_pool: ClassVar[WeakKeyDictionary[object, "BoardCache"]] = WeakKeyDictionary()

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._rows: WeakValueDictionary[tuple[int, str], BoardRow] = WeakValueDictionary()
        self._dated_keys: dict[Hashable, int] = {}
        self._dated_lock = threading.Lock()

    @classmethod
    def of(cls, session: Session) -> "BoardCache":
        return cls._by_pool.setdefault(session.get_bind().engine.pool, cls())

    def get(self, key: Hashable, version: Hashable, make: Callable[[], Value]) -> Value:
        """Views that arrive together wait for one of them to do the work."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values or self._values[key][0] != version:
                self._values[key] = version, make()
            return cast(Value, self._values[key][1])

    def rows(
        self, session: Session, split: Split, ranking: Ranking, listing_ids: set[int]
    ) -> dict[int, BoardRow]:
        """The last version of the board still holds most of them."""
        key = repr(ranking)
        rows = {listing_id: row for listing_id in listing_ids if (row := self._rows.get((listing_id, key)))}
        for listing_id, row in load_rows(session, split, ranking, listing_ids - rows.keys()).items():
            rows[listing_id] = self._rows[listing_id, key] = row
        return rows

    def dated_key(self, board: Hashable) -> Hashable:
        """Dated boards take turns under a few keys, so that no number of links fills the memory."""
        keys = self._dated_keys
        with self._dated_lock:
            if board not in keys:
                keys[board] = len(keys) if len(keys) < _MOST_DATED_BOARDS else keys.pop(next(iter(keys)))
            keys[board] = keys.pop(board)
            return "dated", keys[board]


def version_of(split: Split) -> Hashable:
    return split.board_version, split.frozen_at, split.truth_id, split.finalized_at, split.labels_public


def standings_of(
    session: Session, split: Split, as_of: datetime | None = None, live: bool = False
) -> Standings:
    """What the public sees: now, or at a past time less what has since been hidden."""
    cache, view = BoardCache.of(session), privacy.BoardView.of(split, as_of, live)
    ranking = split.live_ranking if live else split.ranking

    def read() -> Standings:
        # Before the rows, so that a change in between cannot make the board's link show more than the board.
        changed_at, attempts = view.last_change(session), view.attempts(session)
        shown, replaced = view.rows(session, partial(cache.rows, session, split, ranking))
        return Standings(ranking, shown, replaced, attempts, changed_at=changed_at)

    key = (split.id, live) if view.moment == view.present else cache.dated_key((split.id, view.moment))
    return cache.get(key, (split.id, version_of(split), view.moment, live, repr(ranking)), read)


def final_standings(session: Session, split: Split) -> Standings:
    def read() -> Standings:
        finals = session.scalars(sa.select(FinalEntry).where(FinalEntry.split_id == split.id)).all()
        return Standings(
            split.ranking,
            final_rows(session, split, split.ranking),
            awards={final.submission_id: final.award for final in finals},
            final_ranks={final.submission_id: final.rank for final in finals},
        )

    return BoardCache.of(session).get((split.id, "final"), (version_of(split), repr(split.ranking)), read)


def final_rows(session: Session, split: Split, ranking: Ranking) -> list[BoardRow]:
    """Oldest first."""
    rows = BoardCache.of(session).rows(session, split, ranking, privacy.final_listing_ids(session, split))
    return sorted(rows.values(), key=lambda row: row.arrival)


def latest_rows(session: Session, split: Split, ranking: Ranking) -> list[BoardRow]:
    """Each team's latest public entry per method, oldest first."""
    load = partial(BoardCache.of(session).rows, session, split, ranking)
    return privacy.BoardView.of(split).rows(session, load)[0]


def warm_boards(site: Site) -> None:
    """So that a view seldom has to wait for a large board."""
    with site.db.read() as session:
        for split in session.scalars(sa.select(Split)).all():
            if isinstance(split.track, MissingTrack):
                continue
            standings = standings_of(session, split)
            _ = standings.best, standings.history, standings.declared, standings.places
