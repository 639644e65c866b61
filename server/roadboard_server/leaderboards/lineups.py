"""Which listings a board shows. A change is applied to the submissions that it concerns, and to no others."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import WEIGHTED, Ranking
from roadboard_server.leaderboards.entries import MOST_NAMED_IDS, BoardRow
from roadboard_server.leaderboards.privacy import listed_at
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.submissions.board_rules import rule_changed_at
from roadboard_server.submissions.models import Listing, Submission
from roadboard_server.submissions.unranked_teams import SAW_LABELS, unranked_team_ids
from roadboard_server.teams.models import Team

LoadRows = Callable[[set[int]], Mapping[int, BoardRow]]
"""Reads listings by their ids."""
Marks = dict[int, bool]
"""The teams that are unranked at present, and whether each was so then."""


class Moments(NamedTuple):
    """A board as it was `then`, with placeholders for what has been hidden by `present`. None is now."""

    then: datetime | None
    present: datetime | None

    @classmethod
    def of(cls, split: Split, as_of: datetime | None = None, live: bool = False) -> "Moments":
        """For the public, time stops at a freeze."""
        present = None if live else split.frozen_at
        return cls(min(filter(None, (as_of, present)), default=None), present)


class _Part(NamedTuple):
    """What one submission is to a board."""

    team_id: int | None
    is_attempt: bool
    row: BoardRow | None
    precedence: tuple[float, int]
    """Of the rows of one place, the one with the highest is shown."""
    version: int
    """Of its latest change."""


_NO_PART = _Part(None, False, None, (0, 0), 0)


@dataclass(frozen=True)
class Lineup:
    """It never changes. Without a version, it is empty."""

    standings: Standings
    best_by: Ranking | None
    """What chooses among a method's entries. None lists the latest."""
    version: int | None = None
    moments: Moments = field(default=Moments(None, None))
    unranked: Marks = field(default_factory=dict)
    parts: dict[str, _Part] = field(default_factory=dict)
    by_place: dict[Hashable, dict[int, _Part]] = field(default_factory=dict)
    """And then by arrival."""

    def updated(self, session: Session, split: Split, moments: Moments, load: LoadRows) -> "Lineup":
        # Before the rows, so that a change in between cannot make the board's link show more than the board.
        now = unranked_team_ids(session, split, moments.present)
        then = unranked_team_ids(session, split, moments.then) if moments.then != moments.present else now
        changed_at = _last_change(session, split, moments.then, then)
        unranked = {team_id: team_id in then for team_id in now}
        ahead = self._ahead_of(split)
        stale = self._stale(split, moments, unranked, ahead)
        fresh = dict.fromkeys(ahead, _NO_PART) | _read_parts(
            session, stale, moments, unranked, load, self.best_by
        )
        old = [self.parts[id_] for id_ in fresh if id_ in self.parts]
        places = {
            place: dict(self.by_place.get(place, ()))
            for place in {part.row.place for part in (*old, *fresh.values()) if part.row}
        }
        shown_before = _shown(places.values())
        for part in old:
            if part.row:
                del places[part.row.place][part.row.arrival]
        for part in fresh.values():
            if part.row:
                places[part.row.place][part.row.arrival] = part
        attempts = Counter(self.standings.attempts)
        attempts.subtract(part.team_id for part in old if part.is_attempt)
        attempts.update(part.team_id for part in fresh.values() if part.is_attempt)
        standings = self.standings.with_rows(
            self.standings.shown.changed(*_gone_and_new(shown_before, _shown(places.values()))),
            listed=self.standings.listed.changed(*_gone_and_new(_rows(old), _rows(fresh.values()))),
            attempts=attempts,
            changed_at=changed_at,
            lists_best=self.best_by is not None,
        )
        by_place = self.by_place | places
        for place in (place for place, parts in places.items() if not parts):
            del by_place[place]
        return Lineup(
            standings, self.best_by, split.board_version, moments, unranked, self.parts | fresh, by_place
        )

    def replacing(self, submission_id: str) -> BoardRow | None:
        """The first row that kept this listed submission off the board."""
        part = self.parts.get(submission_id, _NO_PART)
        rivals = self.by_place[part.row.place].values() if part.row else ()
        before_it = _rows(each for each in rivals if each.precedence > part.precedence)
        return min(before_it, key=lambda row: row.arrival, default=None)

    def _ahead_of(self, split: Split) -> list[str]:
        """The submissions whose changes a view cannot see: it was overtaken, or there was a failover."""
        version = split.board_version
        is_ahead = self.version is not None and self.version > version
        return [id_ for id_, part in self.parts.items() if part.version > version] if is_ahead else []

    def _stale(
        self, split: Split, moments: Moments, unranked: Marks, ahead: list[str]
    ) -> sa.ColumnElement[bool]:
        """All listings of the submissions whose part may be another by now."""
        if self.version is None or len(ahead) > MOST_NAMED_IDS:
            return Listing.split_id == split.id
        listed = sa.select(Listing.submission_id).where(Listing.split_id == split.id).correlate(None)
        queries = [listed.where(Listing.board_version > self.version)]
        moved = [
            each for pair in zip(self.moments, moments, strict=True) if pair[0] != pair[1] for each in pair
        ]
        if earliest := min(filter(None, moved), default=None):
            queries += [listed.where(end > earliest) for end in (Listing.since, Listing.until)]
        if teams := {team_id for team_id, _ in unranked.items() ^ self.unranked.items()}:
            theirs = Submission.team_id.in_(teams), Submission.split_id == split.id
            queries.append(sa.select(Submission.id).where(*theirs).correlate(None))
        if ahead:
            queries.append(sa.select(Submission.id).where(Submission.id.in_(ahead)).correlate(None))
        return Listing.submission_id.in_(sa.union_all(*queries))


def _read_parts(
    session: Session,
    stale: sa.ColumnElement[bool],
    moments: Moments,
    unranked: Marks,
    load: LoadRows,
    best_by: Ranking | None,
) -> dict[str, _Part]:
    is_so_far = sa.true() if moments.then is None else Listing.since <= moments.then
    columns = (
        *(Listing.submission_id, Submission.team_id, Listing.id, Listing.board_version),
        *(Listing.team_name.is_not(None), is_so_far, listed_at(moments.then), listed_at(moments.present)),
    )
    teams: dict[str, int | None] = {}
    versions: dict[str, int] = {}
    then: dict[str, int] = {}
    present: dict[str, int] = {}
    named, masked = set(), set()
    for submission, team_id, listing, version, is_named, has_begun, is_then, is_present in session.execute(
        sa.select(*columns).join(Submission).where(stale)
    ):
        teams[submission], versions[submission] = team_id, max(version, versions.get(submission, 0))
        if is_then:  # After a clock has stepped back, there may be several.
            then[submission] = max(listing, then.get(submission, 0))
        if is_present:
            present[submission] = max(listing, present.get(submission, 0))
        if is_named and has_begun:
            named.add(submission)
        if is_present and not is_named:
            masked.add(submission)
    rows = load({*then.values(), *(present[each] for each in then.keys() & present.keys())})
    parts = {}
    for submission, team_id in teams.items():
        row, later = rows.get(then.get(submission, 0)), rows.get(present.get(submission, 0))
        precedence = _precedence(row, best_by) if row else _NO_PART.precedence
        row = row and _as_shown(row, later, unranked.get(team_id or 0))
        # Counting private or anonymous entries would give them away.
        is_attempt = submission in named and submission not in masked
        parts[submission] = _Part(team_id, is_attempt, row, precedence, versions[submission])
    return parts


def _as_shown(row: BoardRow, present: BoardRow | None, was_unranked: bool | None) -> BoardRow | None:
    """`was_unranked` is None for a team that is ranked even now."""
    if present and present is not row:
        # First, since what is anonymous now could be traced by what it replaces under its old name.
        row = row.less_what_is_hidden(present)
    # The mark would name an anonymous entry's team.
    is_traceable = was_unranked is not None and row.entry.team is None
    if was_unranked:
        if is_traceable:
            return None
        row = row.unranked(SAW_LABELS)
    return row.placeholder() if is_traceable or not present else row


def _precedence(row: BoardRow, best_by: Ranking | None) -> tuple[float, int]:
    """Of equal scores the first stays. Of entries without a score, the latest is shown."""
    if best_by:
        plain = {name: score for name, score in row.entry.metrics.items() if name != WEIGHTED}
        if (score := best_by.scores(plain).get(best_by.metric.name)) is not None:
            return score if best_by.metric.higher_is_better else -score, -row.arrival
    return -math.inf, row.arrival


def _last_change(
    session: Session, split: Split, moment: datetime | None, unranked: set[int]
) -> datetime | None:
    lasts = [
        sa.select(sa.func.max(end)).where(
            Listing.split_id == split.id, end <= moment if moment else sa.true()
        )
        for end in (Listing.since, Listing.until)
    ]
    if unranked:
        was_listed = Listing.split_id == split.id, Listing.since <= Team.saw_labels_at
        marks = sa.select(sa.func.max(Team.saw_labels_at)).join(Submission).join(Listing)
        lasts.append(marks.where(Team.id.in_(unranked), *was_listed))
    ends = [*filter(None, session.execute(sa.select(*(last.scalar_subquery() for last in lasts))).one())]
    if ends and (ruled_at := rule_changed_at(session, split.challenge_id, split.id, moment)):
        ends.append(ruled_at)
    return max(ends, default=None)


def _rows(parts: Iterable[_Part]) -> set[BoardRow]:
    return {part.row for part in parts if part.row}


def _shown(places: Iterable[dict[int, _Part]]) -> set[BoardRow]:
    return _rows(max(parts.values(), key=lambda part: part.precedence) for parts in places if parts)


def _gone_and_new(before: set[BoardRow], after: set[BoardRow]) -> tuple[list[BoardRow], list[BoardRow]]:
    return [*before - after], [*after - before]
