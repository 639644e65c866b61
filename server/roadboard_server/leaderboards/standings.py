"""A ranked board, the same for every viewer. It is worked out once, and then sliced for each view."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from roadboard.metrics import bootstrap
from roadboard.metrics.bootstrap import Resamples
from roadboard.tracks.result import Scores
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import BoardEntry, BoardRow
from roadboard_server.submissions.details import DECLARATIONS

BY_DATE, BY_RUNTIME = "date", "runtime"
_MOST_RECORDS = 40

RankUncertainty = tuple[tuple[int, int] | None, bool | None]


class Uncertainty:
    """For entries in the order of their ranks."""

    def __init__(
        self,
        ranking: Ranking,
        ranks: Sequence[int | None],
        resamples: Sequence[Resamples | None],
        sequences: int,
    ) -> None:
        self._ranks = ranks
        known = [own for rank, own in zip(ranks, resamples, strict=True) if rank and own is not None]
        is_whole = known and len(known) == sum(map(bool, ranks))
        oriented = known if ranking.metric.higher_is_better else [-own for own in known]
        self._field = bootstrap.RankBootstrap(oriented, sequences) if is_whole else None

    def of(self, places: Sequence[int]) -> list[RankUncertainty]:
        """Each one's range of ranks, and whether it is level with the leader."""
        ranks = {place: rank for place in places if (rank := self._ranks[place])}
        found: dict[int, RankUncertainty] = {}
        for place, ((low, high), is_level) in zip(
            ranks, self._field.standings([*ranks]) if self._field else (), strict=False
        ):
            found[place] = (min(low, ranks[place]), max(high, ranks[place])), is_level
        return [found.get(place, (None, None)) for place in places]


class Standings:
    def __init__(
        self,
        ranking: Ranking,
        shown: Sequence[BoardRow],
        earlier: Sequence[BoardRow] = (),
        attempts: Mapping[int | None, int] | None = None,
        awards: Mapping[str, str | None] | None = None,
        changed_at: datetime | None = None,
        final_ranks: Mapping[str, int | None] | None = None,
    ) -> None:
        """`shown` is oldest first. `earlier` are the listed entries that those have replaced.

        `final_ranks` hold even if a later version of the track would rank otherwise.
        """
        if final_ranks is None:
            order = ranking.ranks([{} if line.entry.unranked_for else line.entry.metrics for line in shown])
        else:
            ranks = (final_ranks[line.entry.submission_id] for line in shown)
            order = sorted(enumerate(ranks), key=lambda pair: (pair[1] is None, pair[1] or 0))
        self.ranking, self.changed_at = ranking, changed_at
        self.lines = [shown[number] for number, _ in order]
        self.ranks = [rank for _, rank in order]
        self.sequences = max((line.sequences for line in shown), default=0)
        self.uncertainty = Uncertainty(
            ranking, self.ranks, [line.resamples for line in self.lines], self.sequences
        )
        self._earlier, self._attempts, self._awards = earlier, attempts or {}, awards or {}
        self._orders: dict[tuple[str, bool], list[int]] = {}

    def entries(self, places: Sequence[int], own_team_id: int | None) -> list[BoardEntry]:
        return [
            replace(
                (line := self.lines[place]).entry,
                rank=self.ranks[place],
                rank_range=rank_range,
                level_with_leader=is_level,
                attempts=self._attempts.get(line.team_id) if line.entry.team else None,
                award=self._awards.get(line.entry.submission_id),
                is_own=own_team_id is not None and line.team_id == own_team_id,
            )
            for place, (rank_range, is_level) in zip(places, self.uncertainty.of(places), strict=True)
        ]

    def ordered(self, key: str, is_reversed: bool) -> list[int]:
        """The best, newest or quickest first. What has no value comes last either way."""
        if (key, is_reversed) not in self._orders:
            rising = key == BY_RUNTIME or any(
                m.name == key and not m.higher_is_better for m in self.ranking.columns
            )
            values = [_value(line.entry, key) for line in self.lines]
            sign = 1 if rising != is_reversed else -1
            self._orders[key, is_reversed] = sorted(
                range(len(values)), key=lambda place: (values[place] is None, sign * (values[place] or 0))
            )
        return self._orders[key, is_reversed]

    @cached_property
    def best(self) -> Scores:
        return {
            metric.name: (max if metric.higher_is_better else min)(
                _known(self.lines, metric.name), default=None
            )
            for metric in self.ranking.columns
        }

    @cached_property
    def places(self) -> dict[str, int]:
        return {line.entry.submission_id: place for place, line in enumerate(self.lines)}

    @cached_property
    def declared(self) -> dict[tuple[str, bool], list[int]]:
        """The places of the entries that gave each answer."""
        return {
            (name, answer): [
                place
                for place, line in enumerate(self.lines)
                if getattr(line.entry.about, name, None) is answer
            ]
            for name in DECLARATIONS
            for answer in (True, False)
        }

    @cached_property
    def history(self) -> tuple[list[tuple[datetime, float, str]], datetime | None]:
        """The entries that were the best when they came, and the time of the last entry."""
        metric = self.ranking.metric
        entries = sorted(
            (line.entry for line in (*self.lines, *self._earlier)), key=lambda entry: entry.submitted_at
        )
        records: list[tuple[datetime, float, str]] = []
        for entry in entries:
            score = None if entry.unranked_for else entry.metrics[metric.name]
            if score is not None and (
                not records or (score - records[-1][1]) * (1 if metric.higher_is_better else -1) > 0
            ):
                records.append((entry.submitted_at, score, entry.method))
        step = len(records) // _MOST_RECORDS + 1
        return records[:-1:step] + records[-1:], entries[-1].submitted_at if entries else None


def _value(entry: BoardEntry, key: str) -> float | None:
    if key == BY_DATE:
        return entry.submitted_at.timestamp()
    if key == BY_RUNTIME:
        return entry.about.runtime_ms if entry.about else None
    return entry.metrics[key]


def _known(lines: Iterable[BoardRow], name: str) -> list[float]:
    scores = (line.entry.metrics[name] for line in lines if not line.entry.unranked_for)
    return [score for score in scores if score is not None]
