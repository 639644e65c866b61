"""A challenge at a glance. It is the same for every viewer, and holds only what its public boards show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.metrics.metric import Metric
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.config import COMBINED
from roadboard_server.challenges.missing_tracks import MissingTrack
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.pictures import cover_paths
from roadboard_server.challenges.progress import NextDate, deciding_splits, progress_of
from roadboard_server.challenges.schedule import Phase, is_frozen
from roadboard_server.leaderboards.cache import combined_standings, final_standings, standings_of
from roadboard_server.leaderboards.combined_standings import CombinedStandings
from roadboard_server.leaderboards.standings import Standings
from roadboard_server.teams.models import Team

_MOST_LEADERS = 3


@dataclass(frozen=True)
class Leader:
    rank: int
    method: str
    team: str | None
    """Null for an anonymous entry or a baseline."""
    baseline: bool
    score: float


@dataclass(frozen=True)
class Leaders:
    board: str
    """A split's name, or `combined`."""
    metric: Metric
    is_final: bool
    is_frozen: bool
    entries: list[Leader]
    """The first three."""


@dataclass(frozen=True)
class Overview:
    phase: Phase
    """Of the challenge as a whole."""
    next_date: NextDate | None
    teams: int
    leaders: Leaders | None
    """Null until something is ranked."""
    cover: str | None
    """The picture's address on this site."""


def overviews_of(session: Session, challenges: Sequence[Challenge]) -> dict[Challenge, Overview]:
    """In two queries, however many there are. The boards are those that the process keeps."""
    covers, teams, overviews = cover_paths(session, challenges), _team_counts(session, challenges), {}
    for each in challenges:
        progress = progress_of(each)
        leaders = next((board for board in _boards(session, each) if board.entries), None)
        overviews[each] = Overview(
            progress.phase, progress.next_date, teams[each.id], leaders, covers.get(each.id)
        )
    return overviews


def leaders_of(
    board: str, standings: Standings | CombinedStandings, is_final: bool, splits: Sequence[Split]
) -> Leaders:
    rows = standings.shown if isinstance(standings, Standings) else standings.rows
    metric, first = standings.ranking.metric, rows.at(range(min(rows.ranked, _MOST_LEADERS)))
    entries = [
        Leader(rank, entry.method, entry.team, bool(entry.baseline), score)
        for rank, entry in zip(rows.ranks, (row.entry for row in first), strict=False)
        if rank and (score := entry.metrics.get(metric.name)) is not None  # A placeholder has none.
    ]
    is_held = not is_final and any(by_the_clock(is_frozen, split) for split in splits)
    return Leaders(board, metric, is_final, is_held, entries)


def _boards(session: Session, challenge: Challenge) -> Iterator[Leaders]:
    """The one that matters most first."""
    splits = [split for split in challenge.splits if not isinstance(split.track, MissingTrack)]
    if (config := challenge.combined) and splits == challenge.splits:
        combined = combined_standings(session, challenge)
        parts = [split for split in splits if split.name in config.splits]
        yield leaders_of(COMBINED, combined, combined.is_final, parts)
    deciding = deciding_splits(challenge)
    for split in sorted(splits, key=lambda split: (split not in deciding, -split.position)):
        standings = final_standings(session, split) if split.is_settled else standings_of(session, split)
        yield leaders_of(split.name, standings, split.is_settled, [split])


def _team_counts(session: Session, challenges: Sequence[Challenge]) -> dict[int, int]:
    """Not those that wait for approval. Disqualified ones count, or a freeze would show that it happened."""
    counts = dict.fromkeys((challenge.id for challenge in challenges), 0)
    approving = [challenge.id for challenge in challenges if challenge.settings.approve_teams]
    counted = sa.select(Team.challenge_id, sa.func.count()).where(
        Team.challenge_id.in_(counts),
        Team.folded_name.is_not(None),
        Team.approved_at.is_not(None) | Team.challenge_id.not_in(approving),
    )
    return counts | dict(session.execute(counted.group_by(Team.challenge_id)).all())
