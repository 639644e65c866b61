"""Keeps each board's standings in memory, and brings them up to date when its split's version moves.

Every view reads that version from the database, so no process ever shows a board that is out of date.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from sqlalchemy.orm import Session

from roadboard_server.challenges.config import COMBINED
from roadboard_server.challenges.missing_tracks import MissingTrack, require_installed
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import all_challenges
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.errors import NotFound
from roadboard_server.leaderboards.combined_standings import CombinedStandings
from roadboard_server.leaderboards.entries import BoardRow, load_rows
from roadboard_server.leaderboards.final_rows import AmendmentNote, read_final, read_notes
from roadboard_server.leaderboards.lineups import Lineup, Moments
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.site import Site
from roadboard_server.submissions.board_rules import combined_rule_at, freeze_at, split_rule_at

Value = TypeVar("Value")

_MOST_DATED_BOARDS = 6


class BoardCache:
    """One database's, in this process."""

    _by_pool: ClassVar[WeakKeyDictionary[object, "BoardCache"]] = WeakKeyDictionary()

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[Hashable, Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.Lock] = {}
        self._rows: WeakValueDictionary[tuple[int, str], BoardRow] = WeakValueDictionary()
        self._dated_keys: dict[Hashable, int] = {}
        self._dated_lock = threading.Lock()

    @classmethod
    def of(cls, session: Session) -> "BoardCache":
        return cls._by_pool.setdefault(session.get_bind().engine.pool, cls())

    def get(
        self, key: Hashable, kind: Hashable, version: Hashable, update: Callable[[Value | None], Value]
    ) -> Value:
        """`update` is given an earlier value of the same kind, if there is one.

        Views that arrive together wait for one of them to do the work.
        """
        with self._locks.setdefault(key, threading.Lock()):
            old_kind, old_version, old = self._values.get(key, (None, None, None))
            if (old_kind, old_version) != (kind, version):
                self._values[key] = kind, version, update(old if old_kind == kind else None)
            return cast(Value, self._values[key][2])

    def rows(
        self, session: Session, split: Split, ranking: Ranking, listing_ids: set[int]
    ) -> dict[int, BoardRow]:
        """The last version of the board still holds most of them."""
        key = repr(ranking)
        rows = {listing_id: row for listing_id in listing_ids if (row := self._rows.get((listing_id, key)))}
        for listing_id, row in load_rows(session, split, ranking, listing_ids - rows.keys()).items():
            rows[listing_id] = row
            if not row.awaits_intervals:
                self._rows[listing_id, key] = row
        return rows

    def dated_key(self, board: Hashable) -> Hashable:
        """Dated boards take turns under a few keys, so that no number of links fills the memory."""
        keys = self._dated_keys
        with self._dated_lock:
            if board not in keys:
                keys[board] = len(keys) if len(keys) < _MOST_DATED_BOARDS else keys.pop(next(iter(keys)))
            keys[board] = keys.pop(board)
            return "dated", keys[board]


def _version_of(split: Split) -> Hashable:
    return split.board_version, split.frozen_at, split.truth_id, split.finalized_at, split.labels_public


def standings_of(
    session: Session, split: Split, as_of: datetime | None = None, live: bool = False
) -> Standings:
    """What the public sees now, or saw at a past time, with placeholders for what has since been hidden."""
    return _lineup(session, split, _view(session, split, as_of, live), "live").standings


def replacing_row(session: Session, split: Split, submission_id: str) -> BoardRow | None:
    """The row that has taken a listed submission's place on the public's board."""
    return _lineup(session, split, _view(session, split), "public").replacing(submission_id)


def committed_lineup(session: Session, split: Split, *, live: bool, live_rule: bool) -> Lineup:
    """`live` looks past a freeze at the submissions, and `live_rule` at how they are ranked."""
    view = _view(session, split, live=live_rule)._replace(moments=Moments.of(split, live=live))
    return _lineup(
        session, split, view, "live" if view.rule == _view(session, split, live=True).rule else "own"
    )


def uncommitted_lineup(session: Session, split: Split, old: Lineup | None, *, live_rule: bool) -> Lineup:
    """The live one, past the cache: the transaction may be rolled back, and its ids be used again."""
    view = _view(session, split, live=live_rule)
    if old is None or repr((old.standings.ranking, old.best_by)) != view.rule:
        old = Lineup(Standings.empty(view.ranking), view.best_by)
    load = partial(load_rows, session, split, view.ranking)
    return old.updated(session, split, Moments.of(split, live=True), load)


class _View(NamedTuple):
    moments: Moments
    ranking: Ranking
    best_by: Ranking | None

    @property
    def rule(self) -> str:
        return repr((self.ranking, self.best_by))


def _view(session: Session, split: Split, as_of: datetime | None = None, live: bool = False) -> _View:
    if as_of and not live:
        as_of = freeze_at(session, split, as_of) or as_of
    moments = Moments.of(split, as_of, live)
    ranking, list_by = (
        (split.live_ranking, split.settings.list_by) if live else (split.ranking, split.list_by)
    )
    if (
        moments.then
        and moments.then != moments.present
        and (rule := split_rule_at(session, split, moments.then))
    ):
        ranking, list_by = replace(ranking, rank_by=rule.rank_by, weights=rule.weights), rule.list_by
    return _View(moments, ranking, ranking if list_by == "best" else None)


def _lineup(session: Session, split: Split, view: _View, use: str) -> Lineup:
    """`use` names where it is kept, unless it is dated or is the public's own board."""
    cache, public, moments = BoardCache.of(session), _view(session, split), view.moments
    rule = view.rule
    ranks_alike = rule == public.rule
    is_public = ranks_alike and moments == public.moments

    def update(old: Lineup | None) -> Lineup:
        if old is None and ranks_alike and not is_public:
            old = _lineup(session, split, public, use)
        old = old or Lineup(Standings.empty(view.ranking), view.best_by)
        return old.updated(session, split, moments, partial(cache.rows, session, split, view.ranking))

    kind: Hashable = split.id, rule
    key: Hashable = split.id, "public" if is_public else use
    if moments.then != moments.present:
        key = cache.dated_key(kind := (kind, moments.then))
    return cache.get(key, kind, (_version_of(split), moments), update)


def amendment_notes(session: Session, split: Split, as_of: datetime | None = None) -> list[AmendmentNote]:
    if not split.finalized_at:
        return []
    notes: list[AmendmentNote] = BoardCache.of(session).get(
        (split.id, "amendments"), None, _version_of(split), lambda _: read_notes(session, split)
    )
    return [each for each in notes if each.at <= (as_of or each.at)]


def is_amended_since(session: Session, split: Split, as_of: datetime | None) -> bool:
    return as_of is not None and any(each.at > as_of for each in amendment_notes(session, split))


def final_changed_at(session: Session, split: Split, as_of: datetime | None) -> datetime | None:
    notes = amendment_notes(session, split, as_of)
    return notes[-1].at if notes else split.finalized_at


def final_standings(
    session: Session, split: Split, ranking: Ranking | None = None, as_of: datetime | None = None
) -> Standings:
    chosen, amended = ranking or split.ranking, len(amendment_notes(session, split, as_of))
    return BoardCache.of(session).get(
        (split.id, "final", ranking is None, amended),
        repr(chosen),
        _version_of(split),
        lambda _: read_final(session, split, chosen, amended),
    )


def combined_standings(
    session: Session, challenge: Challenge, as_of: datetime | None = None
) -> CombinedStandings:
    """Of the final rankings, once all of its splits have one."""
    config = (combined_rule_at(session, challenge, as_of) if as_of else None) or challenge.combined
    splits = [split for split in challenge.splits if config and split.name in config.splits]
    if config is None or not splits:
        raise NotFound("This challenge has no combined leaderboard.")
    require_installed(splits[0].track)
    undefined = tuple(sorted({name for split in splits for name in split.ranking.undefined}))
    ranking = Ranking(splits[0].track, **config.ranking_config(), undefined=undefined)
    weights = {split.name: config.splits[split.name] for split in splits}

    is_final = all(is_final_at(split, as_of) for split in splits)
    views = {split: _view(session, split, as_of)._replace(ranking=ranking) for split in splits}

    def standings(split: Split) -> Standings:
        if is_final:
            return final_standings(session, split, ranking, as_of)
        return _lineup(session, split, views[split], COMBINED).standings

    def update(old: CombinedStandings | None) -> CombinedStandings:
        parts = {split.name: standings(split) for split in splits}
        ends = [
            final_changed_at(session, split, as_of) if is_final else parts[split.name].changed_at
            for split in splits
        ]
        boards = {name: part.shown for name, part in parts.items()}
        updated = (old or CombinedStandings.empty(ranking, weights)).updated(boards)
        return replace(updated, is_final=is_final, changed_at=max(filter(None, ends), default=None))

    cache = BoardCache.of(session)
    key = "all splits", cache.dated_key((challenge.id, as_of)) if as_of else challenge.id
    versions = tuple((_version_of(split), view.moments, view.rule) for split, view in views.items())
    return cache.get(key, repr((challenge.id, ranking, weights)), (is_final, versions), update)


def is_final_at(split: Split, as_of: datetime | None) -> bool:
    return split.finalized_at is not None and split.finalized_at <= (as_of or split.finalized_at)


def warm_boards(site: Site) -> None:
    """So that a view seldom has to wait for a large board to be read or sorted."""
    with site.db.read() as session:
        for challenge in all_challenges(session):
            installed = [split for split in challenge.splits if not isinstance(split.track, MissingTrack)]
            for split in installed:
                standings_of(session, split).uncertainty.prepare()
            if challenge.combined and installed == challenge.splits:
                combined_standings(session, challenge).uncertainty.prepare()
