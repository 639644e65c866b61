"""The rows of a final ranking, in any of its versions."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import EDITABLE_TEXTS, BoardRow, load_rows
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.submissions.final_versions import FinalStanding, amendments_of, final_lines, version_of
from roadboard_server.submissions.models import Listing


@dataclass(frozen=True)
class AmendmentNote:
    at: datetime
    note: str
    earlier_as_of: datetime
    """As `as_of`, it gives the version that this amendment ended."""


def read_notes(session: Session, split: Split) -> list[AmendmentNote]:
    amendments = amendments_of(session, split)
    return [AmendmentNote(each.at, each.note, each.at - timedelta(microseconds=1)) for each in amendments]


def read_final(session: Session, split: Split, ranking: Ranking, amended: int) -> Standings:
    """As it was after that many amendments."""
    version = present = version_of(final_lines(session, split))
    if later := amendments_of(session, split)[amended:]:
        version = {id_: FinalStanding(*standing) for id_, standing in later[0].before.items()}
    last_listings = sa.select(sa.func.max(Listing.id)).where(Listing.submission_id.in_(version))
    ids = set(session.scalars(last_listings.group_by(Listing.submission_id)))
    rows = public = load_rows(session, split, ranking, ids, final=True)
    if split.has_private_part:
        rows = {
            id_: _with_move(
                row, public[id_].entry.metrics[ranking.metric.name], version[row.entry.submission_id]
            )
            for id_, row in load_rows(session, split, ranking, ids, final=True, private=True).items()
        }
    shown = [row if row.entry.submission_id in present else _disqualified(row) for row in rows.values()]
    empty = Standings.empty(ranking, {id_: each.rank for id_, each in version.items()})
    return empty.with_rows(
        empty.shown.changed([], shown), awards={id_: each.award for id_, each in version.items()}
    )


def _with_move(row: BoardRow, public_score: float | None, standing: FinalStanding) -> BoardRow:
    rank, public_rank, _ = standing
    change = public_rank - rank if public_rank and rank else None
    return replace(
        row, entry=replace(row.entry, public_score=public_score, public_rank=public_rank, rank_change=change)
    )


def _disqualified(row: BoardRow) -> BoardRow:
    """Its texts go, since its team's edits no longer reach a listing."""
    blank: dict[str, Any] = dict.fromkeys(EDITABLE_TEXTS) | {"description": ""}
    about = row.entry.about and replace(row.entry.about, **blank)
    return replace(row, entry=replace(row.entry, about=about, is_disqualified=True, is_verified=False))
