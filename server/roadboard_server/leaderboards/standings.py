"""A ranked board, the same for every viewer. It is sliced for each view, and a change makes a new one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.result import Scores
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import BoardEntry, BoardRow
from roadboard_server.leaderboards.leaders import leaders
from roadboard_server.leaderboards.ranked_rows import RankedRows
from roadboard_server.leaderboards.uncertainty import Uncertainty
from roadboard_server.submissions.details import DECLARATIONS

BY_DATE, BY_RUNTIME = "date", "runtime"
_MOST_RECORDS = 40

Places = NDArray[np.intp]
Getter = Callable[[BoardRow], float | None]


@dataclass(frozen=True)
class Standings:
    ranking: Ranking
    shown: RankedRows[BoardRow]
    listed: RankedRows[BoardRow]
    """Those that are shown, and those that they have replaced."""
    uncertainty: Uncertainty[BoardRow]
    attempts: Mapping[int | None, int] = field(default_factory=dict)
    changed_at: datetime | None = None
    awards: Mapping[str, str | None] = field(default_factory=dict)
    lists_best: bool = False
    """Each method's best entry, instead of its latest."""

    @classmethod
    def empty(cls, ranking: Ranking, final_ranks: Mapping[str, int | None] | None = None) -> "Standings":
        """`final_ranks` hold even if a later version of the track would rank otherwise."""
        name, sign = ranking.metric.name, -1 if ranking.metric.higher_is_better else 1

        def key(row: BoardRow) -> float | None:
            if final_ranks is not None:
                return final_ranks[row.entry.submission_id]
            score = None if row.entry.unranked_for else row.true_entry.metrics.get(name)
            return None if score is None else sign * score

        for_the_chart: dict[str, Getter] = {
            "time": lambda row: row.submitted_at.timestamp(),
            "place": lambda row: hash(row.place) % 2**53,
            "is hidden": lambda row: row.entry.is_hidden,
        }
        numbers: dict[str, Getter] = {
            **{f"score {metric.name}": _score(metric.name) for metric in ranking.columns},
            **{each: _told(each) for each in DECLARATIONS},
            BY_RUNTIME: _told("runtime_ms"),
            BY_DATE: lambda row: None if row.entry.is_hidden else row.submitted_at.timestamp(),
            "team": lambda row: row.team_id,
            "sequences": lambda row: row.sequences,
            "counts": lambda row: not row.entry.unranked_for,
        }
        shown = RankedRows(
            key, numbers, {"id": lambda row: row.entry.submission_id, "words": lambda row: row.words}
        )
        return cls(ranking, shown, RankedRows(key, for_the_chart), Uncertainty(ranking.metric, shown))

    def with_rows(self, shown: RankedRows[BoardRow], **changes: Any) -> "Standings":
        uncertainty = (
            self.uncertainty
            if shown is self.shown
            else Uncertainty(self.ranking.metric, shown, self.uncertainty)
        )
        return replace(self, shown=shown, uncertainty=uncertainty, **changes)

    @cached_property
    def lines(self) -> list[BoardRow]:
        return list(self.shown["row"].tolist())

    @property
    def ranks(self) -> list[int | None]:
        return self.shown.ranks

    @property
    def sequences(self) -> int:
        return int(self.shown["sequences"].max(initial=0))

    def entries(self, places: Sequence[int], own_team_id: int | None) -> list[BoardEntry]:
        return [
            replace(
                line.entry,
                rank=self.ranks[place],
                rank_range=rank_range,
                level_with_leader=is_level,
                attempts=self.attempts.get(line.team_id) or None if line.entry.team else None,
                award=self.awards.get(line.entry.submission_id),
                is_own=own_team_id is not None and line.team_id == own_team_id and not line.entry.is_hidden,
            )
            for place, line, (rank_range, is_level) in zip(
                places, self.shown.at(places), self.uncertainty.of(places), strict=True
            )
        ]

    def interval_note(self, places: Sequence[int]) -> str:
        """That of the row which lacks the most intervals."""
        return max((row.interval_note for row in self.shown.at(places)), key=len, default="")

    def ordered(self, places: Places, key: str, is_reversed: bool) -> Places:
        """The best, newest or quickest first. What has no value comes last either way."""
        rising = key == BY_RUNTIME or any(
            m.name == key and not m.higher_is_better for m in self.ranking.columns
        )
        values = self.shown[key if key in (BY_DATE, BY_RUNTIME) else f"score {key}"][places]
        return places[np.argsort(values if rising != is_reversed else -values, kind="stable")]

    def declaring(self, name: str, answer: bool) -> NDArray[np.bool_]:
        """Whether each entry gave this answer."""
        return np.asarray(self.shown[name] == answer)

    def with_word(self, places: Places, word: str) -> Places:
        return places.compress(
            np.array([word in each for each in self.shown["words"][places].tolist()], bool)
        )

    @cached_property
    def best(self) -> Scores:
        counts, best = self.shown["counts"] == 1, {}
        for metric in self.ranking.columns:
            pick = np.fmax if metric.higher_is_better else np.fmin
            score = pick.reduce(self.shown[f"score {metric.name}"][counts], initial=np.nan)
            best[metric.name] = None if np.isnan(score) else float(score)
        return best

    @cached_property
    def places(self) -> dict[str, int]:
        places = dict(zip(self.shown["id"].tolist(), range(len(self.shown)), strict=True))
        places.pop("", None)  # A placeholder's.
        return places

    @cached_property
    def history(self) -> tuple[list[tuple[datetime, float, str]], datetime | None]:
        """The time, score and method of each change of the lead, and the time of the last entry."""
        changes, name = leaders(self.listed, self.lists_best), self.ranking.metric.name
        if not changes:
            return [], None
        step = len(changes) // _MOST_RECORDS + 1
        records = [
            (time, row.entry.metrics[name] or 0.0, row.entry.method)
            for time, row in (*changes[:-1:step], changes[-1])
        ]
        [last] = self.listed.at([int(np.where(self.listed["is hidden"], 0, self.listed["time"]).argmax())])
        return records, max(last.submitted_at, records[-1][0])


def _score(name: str) -> Getter:
    return lambda row: row.entry.metrics[name]


def _told(name: str) -> Getter:
    return lambda row: getattr(row.entry.about, name, None)
