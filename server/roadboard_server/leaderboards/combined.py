"""One view of the ranking over several splits."""

from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from roadboard.metrics.metric import Metric
from roadboard_server.accounts.models import User
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.schedule import is_frozen
from roadboard_server.leaderboards.boards import page_count, page_of
from roadboard_server.leaderboards.cache import combined_standings
from roadboard_server.leaderboards.combined_standings import CombinedEntry, Incomplete
from roadboard_server.teams.queries import team_of


@dataclass(frozen=True)
class CombinedBoard:
    ranking_metric: str
    columns: list[Metric]
    split_weights: dict[str, float]
    entries: list[CombinedEntry]
    pages: int
    frozen_splits: list[str]
    is_final: bool
    """Once all of its splits are, it ranks the teams' final entries."""
    own_incomplete: list[Incomplete]
    """The viewer's team's methods that are not on every split."""


def combined_board(
    session: Session, challenge: Challenge, viewer: User | None, page: int | None = None
) -> CombinedBoard:
    combined, team = combined_standings(session, challenge), team_of(session, viewer, challenge)
    splits = [split for split in challenge.splits if split.name in combined.weights]
    places = page_of(range(len(combined.rows)), page)
    is_final = all(split.finalized_at for split in splits)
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
        frozen_splits=[split.name for split in splits if by_the_clock(is_frozen, split)],
        is_final=is_final,
        own_incomplete=combined.incomplete(team.id) if team and not is_final else [],
    )
