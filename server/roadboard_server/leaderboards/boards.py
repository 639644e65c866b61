"""One view of a split's board: a date, a search, filters, an order and a page."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, field_validator, model_validator
from sqlalchemy.orm import Session

from roadboard.metrics.metric import Metric
from roadboard.tracks.result import Scores
from roadboard_server.accounts.models import User
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.config import ListBy, zoned_time
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.ranking import require_known
from roadboard_server.challenges.schedule import is_frozen
from roadboard_server.errors import Forbidden
from roadboard_server.leaderboards.cache import (
    amendment_notes,
    final_changed_at,
    final_standings,
    is_amended_since,
    is_final_at,
    standings_of,
)
from roadboard_server.leaderboards.entries import BoardEntry
from roadboard_server.leaderboards.external_results import ReportedTable, reported_tables
from roadboard_server.leaderboards.final_rows import AmendmentNote
from roadboard_server.leaderboards.standings import BY_DATE, BY_RUNTIME, Places, Standings
from roadboard_server.submissions.details import DECLARATIONS
from roadboard_server.teams.queries import team_of
from roadboard_server.text import searchable

PAGE_LENGTH = 50


class AsOfQuery(BaseModel):
    as_of: datetime | None = Field(
        default=None, description="A time with its zone, or a day up to its end in UTC."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        return {key: value for key, value in values.items() if value not in ("", None)}

    @field_validator("as_of", mode="before")
    @classmethod
    def _day_or_time(cls, value: Any) -> datetime:
        with suppress(ValueError, TypeError):
            value = datetime.combine(date.fromisoformat(value), time.max, UTC)
        return zoned_time(value)

    def is_ahead(self, split: Split) -> bool:
        """Whether `as_of` is still to come. Any split will do for the clock."""
        as_of = self.as_of
        return as_of is not None and by_the_clock(lambda _, now: as_of > now, split)


class DatedQuery(AsOfQuery):
    page: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description="Which page, of 50 rows each. Without it, all are returned.",
    )


class BoardQuery(DatedQuery):
    q: str = Field(
        default="",
        max_length=200,
        description="Words in the method, team, authors or affiliation. Case and accents do not matter.",
    )
    uses_video: bool | None = Field(
        default=None, description="Only methods that declared that they do, or do not, use video."
    )
    uses_outlier_exposure: bool | None = Field(default=None, description="The same for outlier exposure.")
    uses_extra_data: bool | None = Field(default=None, description="The same for extra training data.")
    sort: str = Field(
        default="", description="A metric, `date` or `runtime`. The best, newest or quickest is first."
    )
    reverse: bool = Field(default=False, description="Reverses the order.")
    entry: list[str] = Field(default_factory=list, description="Only these submissions. May be repeated.")
    live: bool = Field(default=False, description="For organizers: look behind a freeze.")


@dataclass(frozen=True)
class Board:
    ranking_metric: str
    list_by: ListBy
    """Which of a method's submissions is listed."""
    columns: list[Metric]
    entries: list[BoardEntry]
    matches: int
    """On all pages."""
    pages: int
    best: Scores
    """Each column's, over the whole board."""
    sequence_count: int
    interval_note: str
    """What the intervals rest on, and why some are missing. Empty if all is as usual."""
    protocol: dict[str, str]
    truth_hash: str
    changed_at: datetime | None
    """As `as_of`, it keeps giving this board."""
    frozen_at: datetime | None
    """Where set, the entries are those of that moment."""
    has_private_part: bool
    """If true, `entries` are scored on the public part, and `final` on the private part."""
    final: list[BoardEntry] | None
    """One entry per team. Null while the ranking is not final."""
    final_interval_note: str | None
    amendments: list[AmendmentNote]
    """Of the final ranking, oldest first. With `as_of`, those until then."""
    is_amended_since: bool
    """With `as_of`: `final` is no longer the present version."""
    reported: list[ReportedTable]
    """Figures from elsewhere. They are never ranked."""


def visible_standings(session: Session, split: Split, viewer: User | None, query: BoardQuery) -> Standings:
    if query.live and not organizes(session, viewer, split.challenge):
        raise Forbidden("Only the organizers can look behind a freeze.")
    return standings_of(session, split, query.as_of, query.live)


def board_of(
    session: Session, split: Split, viewer: User | None, query: BoardQuery, standings: Standings | None = None
) -> Board:
    standings = standings or visible_standings(session, split, viewer, query)
    ranking = standings.ranking
    team = team_of(session, viewer, split.challenge)
    own_id, places = team.id if team else None, _matching(standings, query)
    is_final = is_final_at(split, query.as_of)
    final = (
        final_standings(session, split, None if ranking == split.ranking else ranking, query.as_of)
        if is_final
        else None
    )
    first = standings.shown.at([0])[0] if standings.shown else None
    truth = session.get_one(TruthVersion, first.truth_id) if first else split.truth
    frozen = None if first or query.live else split.frozen_view
    ends = [standings.changed_at, final_changed_at(session, split, query.as_of) if is_final else None]
    page = page_of(places, query.page)
    return Board(
        ranking_metric=ranking.metric.name,
        list_by="best" if standings.lists_best else "latest",
        columns=ranking.columns,
        entries=standings.entries(page, own_id),
        matches=len(places),
        pages=page_count(len(places)),
        best=standings.best,
        sequence_count=standings.sequences,
        interval_note=standings.interval_note(page),
        protocol=truth.facts["size"] | (frozen.protocol if frozen else truth.facts["protocol"]),
        truth_hash=frozen.truth_hash if frozen else truth.hash,
        changed_at=max(filter(None, ends), default=None),
        frozen_at=split.frozen_at if by_the_clock(is_frozen, split) and not query.live else None,
        has_private_part=split.has_private_part,
        final=final.entries(range(len(final.shown)), own_id) if final else None,
        final_interval_note=final.interval_note(range(len(final.shown))) if final else None,
        amendments=amendment_notes(session, split, query.as_of),
        is_amended_since=is_final and is_amended_since(session, split, query.as_of),
        reported=reported_tables(split),
    )


def page_of(places: Sequence[int] | Places, page: int | None) -> list[int]:
    """None is all pages."""
    return list(map(int, places[(page - 1) * PAGE_LENGTH : page * PAGE_LENGTH] if page else places))


def page_count(entries: int) -> int:
    return math.ceil(entries / PAGE_LENGTH)


def _matching(standings: Standings, query: BoardQuery) -> Places:
    names = [metric.name for metric in standings.ranking.columns]
    key = query.sort or names[0]
    require_known("sort", [key], [*names, BY_DATE, BY_RUNTIME])
    places = np.arange(len(standings.shown))
    if query.entry:
        places = np.array(
            sorted(map(standings.places.__getitem__, standings.places.keys() & query.entry)), int
        )
    for name in DECLARATIONS:
        if (answer := getattr(query, name)) is not None:
            places = places[standings.declaring(name, answer)[places]]
    for word in set(searchable(query.q).split()):
        places = standings.with_word(places, word)
    return places if key == names[0] and not query.reverse else standings.ordered(places, key, query.reverse)
