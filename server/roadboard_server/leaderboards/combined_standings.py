"""Joins the rows of several splits' boards by method. A change joins only the methods that it concerns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from roadboard.metrics.intervals import Interval, score_interval
from roadboard.metrics.jackknife import combined_deviations
from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weighted_mean
from roadboard.tracks.result import Scores
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import HIDDEN, BoardRow
from roadboard_server.leaderboards.ranked_rows import RankedRow, RankedRows
from roadboard_server.leaderboards.uncertainty import Uncertainty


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
    """The ranking metric's; null unless it has one on every split."""
    rank_range: tuple[int, int] | None = None
    level_with_leader: bool | None = None
    splits: dict[str, SplitScore]
    is_verified: bool = False
    """An organizer has checked its submission on every split."""
    is_disqualified: bool = False
    """In an earlier version of the final ranking: an amendment has taken it out since."""
    is_own: bool = False
    is_hidden: bool = False
    """On a dated leaderboard, a placeholder with only its rank."""


@dataclass(frozen=True)
class Incomplete:
    method: str
    is_anonymous: bool
    lacks: list[str]


class _Method(NamedTuple):
    """What the entries of one row have in common."""

    team_id: int | None
    team: str | None
    """An anonymous entry never joins a named one, which would give its team away."""
    name: str
    network: tuple[str, ...]
    """A baseline's model and the hashes of its weights."""


def _method_of(line: BoardRow) -> _Method:
    baseline = line.true_entry.baseline
    network = (baseline.model, *(each.sha256 for each in baseline.weights)) if baseline else ()
    return _Method(line.team_id, *line.listed_as, network)


@dataclass(frozen=True, eq=False)
class _Joined(RankedRow):
    team_id: int | None
    entry: CombinedEntry


_Parts = dict[str, frozenset[BoardRow]]
"""By split. A dated board has two rows of a method if one of them is masked."""


@dataclass(frozen=True)
class CombinedStandings:
    """The same for every viewer. It never changes."""

    ranking: Ranking
    weights: dict[str, float]
    """By split, in their order."""
    rows: RankedRows[_Joined]
    uncertainty: Uncertainty[_Joined]
    boards: Mapping[str, RankedRows[BoardRow]] = field(default_factory=dict)
    methods: dict[_Method, tuple[_Parts, _Joined | None]] = field(default_factory=dict)
    is_final: bool = False
    changed_at: datetime | None = None

    @classmethod
    def empty(cls, ranking: Ranking, weights: dict[str, float]) -> "CombinedStandings":
        sign = -1 if ranking.metric.higher_is_better else 1
        rows = RankedRows[_Joined](lambda row: None if row.score is None else sign * row.score)
        return cls(ranking, weights, rows, Uncertainty(ranking.metric, rows))

    def updated(self, boards: Mapping[str, RankedRows[BoardRow]]) -> "CombinedStandings":
        changed = self._changed_methods(boards)
        methods, removed, added = self.methods.copy(), [], []
        columns = self.ranking.columns
        for method, parts in changed.items():
            if method in methods and (old := methods.pop(method)[1]):
                removed.append(old)
            joined = None
            if len(parts) == len(boards):
                lines = {split: min(parts[split], key=lambda line: line.is_masked) for split in boards}
                joined = _join(lines, self.weights, columns)
                added.append(joined)
            if parts:
                methods[method] = parts, joined
        rows = self.rows.changed(removed, added)
        uncertainty = Uncertainty(columns[0], rows, self.uncertainty)
        return CombinedStandings(self.ranking, self.weights, rows, uncertainty, boards, methods)

    def incomplete(self, team_id: int) -> list[Incomplete]:
        """The team's methods that are not on every split."""
        own = dict.fromkeys(
            _method_of(line)
            for board in self.boards.values()
            for line in sorted(
                board.at(np.flatnonzero(board["team"] == team_id)), key=lambda row: row.arrival
            )
            if not line.entry.unranked_for
        )
        return [
            Incomplete(method.name, method.team is None, lacks)
            for method in own
            if (lacks := [split for split in self.boards if split not in self.methods[method][0]])
        ]

    def _changed_methods(self, boards: Mapping[str, RankedRows[BoardRow]]) -> dict[_Method, _Parts]:
        changed: dict[_Method, _Parts] = {}

        def parts_of(line: BoardRow) -> _Parts:
            method = _method_of(line)
            return changed.setdefault(method, dict(self.methods[method][0]) if method in self.methods else {})

        for split, board in boards.items():
            removed, added = board.since(self.boards[split]) if self.boards else ([], board["row"].tolist())
            for line in removed:
                if others := parts_of(line).pop(split, frozenset()) - {line}:
                    parts_of(line)[split] = others
            for line in added:
                if not line.entry.unranked_for:
                    parts_of(line)[split] = parts_of(line).get(split, frozenset()) | {line}
        return changed


def _join(parts: dict[str, BoardRow], weights: dict[str, float], columns: list[Metric]) -> _Joined:
    first, name = next(iter(parts.values())), columns[0].name
    means = {
        metric.name: weighted_mean(
            (line.true_entry.metrics[metric.name], weights[split]) for split, line in parts.items()
        )
        for metric in columns
    }
    deviations = interval = None
    if len(own := [line.deviations for line in parts.values() if line.deviations is not None]) == len(parts):
        deviations = combined_deviations(own, [weights[split] for split in parts])
        interval = score_interval(means[name], deviations, columns[0])
    scores = {
        split: SplitScore(line.entry.submission_id, line.entry.metrics[name]) for split, line in parts.items()
    }
    entry = CombinedEntry(
        baseline=first.entry.baseline is not None,
        team=first.entry.team,
        method=first.entry.method,
        metrics=means,
        interval=interval,
        splits=scores,
        is_verified=all(line.entry.is_verified for line in parts.values()),
        is_disqualified=any(line.entry.is_disqualified for line in parts.values()),
    )
    # A row that is shown under another name on one split would tie the two names together.
    names = {(line.entry.team, line.entry.method) for line in parts.values()}
    is_hidden = len(names) > 1 or any(line.entry.is_hidden for line in parts.values())
    if is_hidden:
        nothing: Scores = dict.fromkeys(means)
        entry = CombinedEntry(
            baseline=False,
            team=None,
            method=HIDDEN,
            metrics=nothing,
            interval=None,
            splits=dict.fromkeys(parts, SplitScore("", None)),
            is_hidden=True,
        )
    team_id = None if is_hidden else first.team_id
    return _Joined(first.arrival, means[name], deviations, team_id, entry)
