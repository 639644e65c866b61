"""One ranking over several splits."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from roadboard.metrics import bootstrap
from roadboard.metrics.bootstrap import Interval, Resamples
from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weighted_mean
from roadboard.tracks.result import Scores
from roadboard_server.accounts.models import User
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.config import COMBINED, CombinedConfig
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.challenges.schedule import is_frozen
from roadboard_server.errors import NotFound
from roadboard_server.leaderboards.boards import PAGE_LENGTH
from roadboard_server.leaderboards.cache import BoardCache, final_rows, latest_rows, version_of
from roadboard_server.leaderboards.entries import BoardRow
from roadboard_server.leaderboards.standings import Uncertainty
from roadboard_server.teams.queries import team_of


@dataclass(frozen=True)
class SplitScore:
    submission_id: str
    score: float | None
    """By the combined board's ranking metric."""


@dataclass(frozen=True, kw_only=True)
class CombinedEntry:
    rank: int | None = None
    team: str | None
    baseline: bool
    method: str
    metrics: Scores
    """Each is the weighted mean over the splits."""
    interval: Interval | None
    """The ranking metric's; null if any split has too few sequences."""
    rank_range: tuple[int, int] | None = None
    level_with_leader: bool | None = None
    splits: dict[str, SplitScore]
    is_own: bool = False


@dataclass(frozen=True)
class Incomplete:
    method: str
    is_anonymous: bool
    lacks: list[str]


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


class _Method(NamedTuple):
    """What the entries of one row have in common."""

    team_id: int | None
    team: str | None
    """An anonymous entry never joins a named one, which would give its team away."""
    name: str
    network: tuple[str, ...]
    """A baseline's model and the hashes of its weights."""


def _method_of(line: BoardRow) -> _Method:
    baseline = line.entry.baseline
    network = (baseline.model, *(each.sha256 for each in baseline.weights)) if baseline else ()
    return _Method(line.team_id, line.entry.team, line.entry.method, network)


class _Combined:
    """The same for every viewer."""

    def __init__(
        self, session: Session, splits: Sequence[Split], config: CombinedConfig, ranking: Ranking
    ) -> None:
        read = final_rows if all(split.finalized_at for split in splits) else latest_rows
        self._methods: defaultdict[_Method, dict[str, BoardRow]] = defaultdict(dict)
        for split in splits:
            for line in read(session, split, ranking):
                if not line.entry.unranked_for:
                    self._methods[_method_of(line)][split.name] = line
        self.incomplete: defaultdict[int | None, list[Incomplete]] = defaultdict(list)
        joined = []
        for (team_id, team, method, _), parts in self._methods.items():
            if lacks := [split.name for split in splits if split.name not in parts]:
                self.incomplete[team_id].append(Incomplete(method, team is None, lacks))
            else:
                joined.append((team_id, *_join(parts, config, ranking)))
        order = ranking.ranks([entry.metrics for _, entry, _ in joined])
        self.team_ids = [joined[number][0] for number, _ in order]
        self.entries = [replace(joined[number][1], rank=rank) for number, rank in order]
        sequences = min(
            (line.sequences for parts in self._methods.values() for line in parts.values()), default=0
        )
        self.uncertainty = Uncertainty(
            ranking, [rank for _, rank in order], [joined[number][2] for number, _ in order], sequences
        )


def combined_board(
    session: Session, challenge: Challenge, viewer: User | None, page: int | None = None
) -> CombinedBoard:
    config = challenge.combined
    if config is None:
        raise NotFound("This challenge has no combined leaderboard.")
    splits = [split for split in challenge.splits if split.name in config.splits]
    require_installed(splits[0].track)
    undefined = tuple(sorted({name for split in splits for name in split.ranking.undefined}))
    ranking = Ranking(splits[0].track, **config.ranking_config(), undefined=undefined)
    team = team_of(session, viewer, challenge)
    version = (repr(config), *((split.id, version_of(split)) for split in splits))
    combined = BoardCache.of(session).get(
        (challenge.id, COMBINED), version, lambda: _Combined(session, splits, config, ranking)
    )
    places = range(len(combined.entries))
    places = places[(page - 1) * PAGE_LENGTH : page * PAGE_LENGTH] if page else places
    is_final = all(split.finalized_at for split in splits)
    return CombinedBoard(
        ranking_metric=ranking.metric.name,
        columns=ranking.columns,
        split_weights={split.name: config.splits[split.name] for split in splits},
        entries=[
            replace(
                combined.entries[place],
                rank_range=rank_range,
                level_with_leader=is_level,
                is_own=team is not None and combined.team_ids[place] == team.id,
            )
            for place, (rank_range, is_level) in zip(places, combined.uncertainty.of(places), strict=True)
        ],
        pages=math.ceil(len(combined.entries) / PAGE_LENGTH),
        frozen_splits=[split.name for split in splits if by_the_clock(is_frozen, split)],
        is_final=is_final,
        own_incomplete=combined.incomplete.get(team.id, []) if team and not is_final else [],
    )


def _join(
    parts: dict[str, BoardRow], config: CombinedConfig, ranking: Ranking
) -> tuple[CombinedEntry, Resamples | None]:
    first, name = next(iter(parts.values())).entry, ranking.metric.name
    means = {
        metric.name: weighted_mean(
            (line.entry.metrics[metric.name], config.splits[split]) for split, line in parts.items()
        )
        for metric in ranking.columns
    }
    resamples = interval = None
    if len(own := [line.resamples for line in parts.values() if line.resamples is not None]) == len(parts):
        resamples = np.average(own, axis=0, weights=[config.splits[split] for split in parts]).astype(
            np.float32
        )
        sequences = min(line.sequences for line in parts.values())
        interval = bootstrap.interval(resamples, means[name], sequences, ranking.metric)
    scores = {
        split: SplitScore(line.entry.submission_id, line.entry.metrics[name]) for split, line in parts.items()
    }
    entry = CombinedEntry(
        baseline=first.baseline is not None,
        team=first.team,
        method=first.method,
        metrics=means,
        interval=interval,
        splits=scores,
    )
    return entry, resamples if interval else None
