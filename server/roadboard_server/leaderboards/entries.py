"""A board's rows, read from the listings."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.metrics.intervals import Interval
from roadboard.model_catalog import Provenance
from roadboard.tracks.result import Scores
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.ranked_rows import RankedRow
from roadboard_server.leaderboards.stored_intervals import column_intervals, metrics_behind
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.listings import About
from roadboard_server.submissions.models import Evaluation, Listing, MetricDeviations, Submission
from roadboard_server.text import searchable

UNRANKED = "It has no scores for this split's current ground truth."
NO_PRIVATE_SCORES = "Its private part could not be scored."
HIDDEN = "(hidden since)"
MOST_NAMED_IDS = 500
EDITABLE_TEXTS = ("description", "link", "report_link", "code_link")


@dataclass(frozen=True, kw_only=True)
class BoardEntry:
    rank: int | None = None
    """Ties share one; null where the ranking metric is."""
    team: str | None
    """Null for an anonymous entry or a baseline."""
    method: str
    submission_id: str
    submitted_at: datetime | None
    metrics: Scores
    interval: Interval | None
    """The ranking metric's 95% interval; where it is null, `interval_note` says why."""
    intervals: dict[str, Interval | None]
    rank_range: tuple[int, int] | None = None
    level_with_leader: bool | None = None
    """Whether the 95% interval of its paired difference from the leader holds 0."""
    attempts: int | None = None
    """The entries that its team has shown under its name on this split. Null for an anonymous entry."""
    about: About | None
    """Null for an anonymous entry."""
    baseline: Provenance | None
    """Set for a reference model that the organizers ran."""
    unranked_for: str | None
    """Why it has no rank, whatever scores it has."""
    award: str | None = None
    part: Literal["public", "private"] | None = None
    """What its scores are of. Null if the split has no private part."""
    public_score: float | None = None
    public_rank: int | None = None
    """In a final ranking on a private part: its standing among the same submissions on the public part."""
    rank_change: int | None = None
    """From `public_rank` to `rank`. It is positive for a rise."""
    is_verified: bool = False
    """An organizer has checked it."""
    is_disqualified: bool = False
    """In an earlier version of a final ranking: an amendment has taken it out since."""
    is_own: bool = False
    is_hidden: bool = False
    """On a dated leaderboard, a placeholder with only its rank. Its id is empty, and its date is null."""


@dataclass(frozen=True, eq=False)
class BoardRow(RankedRow):
    """One listing. Like it, this never changes."""

    team_id: int | None
    """Not for showing: the entry may be anonymous."""
    entry: BoardEntry
    truth_id: int
    sequences: int
    interval_note: str
    awaits_intervals: bool
    """Then a new row will take its place."""
    submitted_at: datetime
    listed_as: tuple[str | None, str]
    """Its team's name and its method's. Not for showing, nor is its time: they may be hidden by now."""
    is_masked: bool = False
    """It was listed under its team's name, and is now anonymous under another method name."""
    hidden_entry: BoardEntry | None = field(default=None, repr=False)
    """What a placeholder stands for."""

    @property
    def true_entry(self) -> BoardEntry:
        """For ranking, and never for showing."""
        return self.hidden_entry or self.entry

    @property
    def place(self) -> Hashable:
        """One row of each is shown. An anonymous row that replaced a named one would give its team away."""
        team, method = self.listed_as
        return self.team_id, method, team is None, self.is_masked

    @property
    def words(self) -> str:
        """What a search looks through."""
        if self.entry.is_hidden:
            return ""
        about = self.entry.about
        people = [*about.authors, about.affiliation] if about else []
        return searchable(
            " ".join([self.entry.method, self.entry.team or "baseline" * bool(self.entry.baseline), *people])
        )

    def unranked(self, reason: str) -> "BoardRow":
        return replace(self, entry=replace(self.entry, unranked_for=reason))

    def placeholder(self) -> "BoardRow":
        """It keeps the row's rank, and those of the others."""
        entry = BoardEntry(
            team=None,
            method=HIDDEN,
            submission_id="",
            submitted_at=None,
            metrics=dict.fromkeys(self.entry.metrics),
            interval=None,
            intervals={},
            about=None,
            baseline=None,
            unranked_for=self.entry.unranked_for and "Not ranked.",
            is_hidden=True,
        )
        return replace(self, entry=entry, hidden_entry=self.entry)

    def less_what_is_hidden(self, present: "BoardRow") -> "BoardRow":
        """An old row, with no more about its team than the present one tells."""
        if present.entry.about is None:
            entry = replace(self.entry, team=None, about=None, method=present.entry.method)
            # Under the same name, its place tells no more than the name does, so it keeps that place.
            is_masked = self.entry.team is not None and entry.method != self.entry.method
            return replace(self, entry=entry, is_masked=is_masked)
        texts: dict[str, Any] = {name: getattr(present.entry.about, name) for name in EDITABLE_TEXTS}
        return replace(
            self, entry=replace(self.entry, about=self.entry.about and replace(self.entry.about, **texts))
        )


def load_rows(
    session: Session,
    split: Split,
    ranking: Ranking,
    listing_ids: Collection[int],
    *,
    final: bool = False,
    private: bool = False,
) -> Mapping[int, BoardRow]:
    """In one query, however many. With `final`, their scores are those at finalizing."""
    columns = (
        *(Listing.id, Listing.method, Listing.team_name, Listing.about, Listing.is_verified),
        *(Listing.submission_id, Submission.team_id, Submission.submitted_at, Submission.arrival),
        Submission.baseline,
        *(
            Evaluation.metrics,
            Evaluation.intervals,
            Evaluation.interval_note,
            Evaluation.truth_id,
            Evaluation.sequence_count,
        ),
    )
    are_wanted = (
        Listing.id.in_(listing_ids) if len(listing_ids) <= MOST_NAMED_IDS else Listing.split_id == split.id
    )
    is_needed = (MetricDeviations.evaluation_id == Evaluation.id) & MetricDeviations.metric.in_(
        metrics_behind(ranking)
    )
    at_final = sa.select(FinalEntry.evaluation_id).where(FinalEntry.submission_id == Listing.submission_id)
    public_id = at_final.correlate(Listing).scalar_subquery() if final else Listing.evaluation_id
    scored = (Evaluation.public_id if private else Evaluation.id) == public_id
    query = (
        sa.select(*columns, MetricDeviations.metric, MetricDeviations.changes)
        .join_from(Listing, Evaluation, scored)
        .join(Evaluation.submission)
        .outerjoin(MetricDeviations, is_needed)
        .where(are_wanted)
        .order_by(Listing.id if ranking.weights else None)  # Then each has several records.
    )
    no_scores: Scores = dict.fromkeys(metric.name for metric in ranking.track.metrics)
    name, rows = ranking.metric.name, {}
    for listing_id, (record, *others) in groupby(
        session.execute(query.execution_options(yield_per=MOST_NAMED_IDS)), itemgetter(0)
    ):
        if listing_id not in listing_ids:
            continue
        scores = ranking.scores(no_scores | (record.metrics or {}))
        blobs = {each.metric: each.changes for each in (record, *others) if each.metric}
        note = record.interval_note if record.metrics else ""
        intervals, deviations, note = column_intervals(ranking, scores, record.intervals, blobs, note)
        entry = BoardEntry(
            team=record.team_name,
            method=record.method,
            submission_id=record.submission_id,
            submitted_at=record.submitted_at,
            metrics=scores,
            interval=intervals.get(name),
            intervals=intervals,
            about=About(**record.about) if record.about else None,
            baseline=Provenance.from_json(record.baseline),
            unranked_for=None if record.metrics else NO_PRIVATE_SCORES if private else UNRANKED,
            is_verified=record.is_verified,
            part="private" if private else "public" if split.has_private_part else None,
        )
        rows[listing_id] = BoardRow(
            arrival=record.arrival,
            score=scores[name],
            deviations=deviations.get(name),
            interval_note=note,
            awaits_intervals=bool(record.metrics) and record.interval_note is None,
            team_id=record.team_id,
            entry=entry,
            truth_id=record.truth_id,
            sequences=record.sequence_count or 0,
            submitted_at=record.submitted_at,
            listed_as=(record.team_name, record.method),
        )
    return rows
