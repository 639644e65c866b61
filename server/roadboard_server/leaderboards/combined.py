"""One view of the ranking over several splits."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy.orm import Session

from roadboard.metrics.metric import Metric
from roadboard_server.accounts.models import User
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.schedule import is_frozen
from roadboard_server.leaderboards.boards import DatedQuery, page_count, page_of
from roadboard_server.leaderboards.cache import amendment_notes, combined_standings, is_amended_since
from roadboard_server.leaderboards.combined_standings import CombinedEntry, Incomplete
from roadboard_server.leaderboards.final_rows import AmendmentNote
from roadboard_server.submissions.board_rules import rule_changed_at
from roadboard_server.teams.queries import team_of


@dataclass(frozen=True)
class CombinedBoard:
    ranking_metric: str
    columns: list[Metric]
    split_weights: dict[str, float]
    entries: list[CombinedEntry]
    pages: int
    changed_at: datetime | None
    """As `as_of`, it keeps giving this board."""
    frozen_splits: list[str]
    is_final: bool
    """Once all of its splits are, it ranks the teams' final entries."""
    amendments: dict[str, list[AmendmentNote]]
    """Of the final rankings, for each split that has any."""
    is_amended_since: bool
    """With `as_of`: this is no longer the present version of the final ranking."""
    parts: dict[str, str]
    """For each split that has a private part, what its scores are of: `public` or `private`."""
    own_incomplete: list[Incomplete]
    """The viewer's team's methods that are not on every split."""


def combined_board(
    session: Session, challenge: Challenge, viewer: User | None, query: DatedQuery
) -> CombinedBoard:
    combined, team = combined_standings(session, challenge, query.as_of), team_of(session, viewer, challenge)
    splits = [split for split in challenge.splits if split.name in combined.weights]
    places = page_of(range(len(combined.rows)), query.page)
    is_final, frozen = combined.is_final, [split for split in splits if by_the_clock(is_frozen, split)]
    until = min(filter(None, [query.as_of, *(split.frozen_at for split in frozen)]), default=None)
    # Finalizing ends a freeze a moment later, and a link from before that would get the frozen weights.
    ruled = [None, *(split.id for split in splits if is_final)]
    ends = combined.changed_at, *(rule_changed_at(session, challenge.id, each, until) for each in ruled)
    return CombinedBoard(
        ranking_metric=combined.ranking.metric.name,
        columns=combined.ranking.columns,
        split_weights=combined.weights,
        entries=[
            replace(
                row.entry,
                rank=combined.rows.ranks[place],
                rank_range=rank_range,
                level_with_leader=is_level,
                is_own=team is not None and row.team_id == team.id,
            )
            for place, row, (rank_range, is_level) in zip(
                places, combined.rows.at(places), combined.uncertainty.of(places), strict=True
            )
        ],
        pages=page_count(len(combined.rows)),
        changed_at=max(filter(None, ends), default=None),
        frozen_splits=[split.name for split in frozen],
        is_final=is_final,
        amendments={
            each.name: notes
            for each in splits
            if is_final and (notes := amendment_notes(session, each, query.as_of))
        },
        is_amended_since=is_final and any(is_amended_since(session, each, query.as_of) for each in splits),
        parts={each.name: "private" if is_final else "public" for each in splits if each.has_private_part},
        own_incomplete=combined.incomplete(team.id) if team and not (is_final or query.as_of) else [],
    )
