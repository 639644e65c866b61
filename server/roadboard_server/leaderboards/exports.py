"""Boards as CSV."""

from collections.abc import Sequence

from roadboard.metrics.metric import Metric
from roadboard.tables.spreadsheet import csv_text
from roadboard_server.leaderboards.combined import CombinedBoard
from roadboard_server.leaderboards.entries import BoardEntry
from roadboard_server.submissions.details import DECLARATIONS

_STANDING = ("rank_low", "rank_high", "level_with_leader", "attempts")
_SELF_REPORTED = ("runtime_ms", "frame_dt")
_LINKS = ("report_link", "code_link")
_OF_PRIVATE_PART = ["part", "public_score", "public_rank", "rank_change"]


def board_csv(columns: Sequence[Metric], entries: Sequence[BoardEntry]) -> str:
    parts = {entry.part for entry in entries}
    of_part = _OF_PRIVATE_PART if "private" in parts else ["part"] if "public" in parts else []
    names = [metric.name for metric in columns]
    ends = [f"{name}_{end}" for name in names for end in ("low", "high")]
    rows = (
        [
            *(entry.rank, entry.team, entry.method, entry.submission_id),
            entry.submitted_at and entry.submitted_at.isoformat(timespec="seconds"),
            *map(entry.metrics.get, names),
            *(end for name in names for end in entry.intervals.get(name) or (None, None)),
            *(entry.rank_range or (None, None)),
            entry.level_with_leader,
            entry.attempts,
            *(getattr(entry.about, name, None) for name in _SELF_REPORTED),
            *(entry.about and getattr(entry.about, name) for name in DECLARATIONS),
            entry.award,
            entry.unranked_for,
            entry.baseline and entry.baseline.model,
            *(getattr(entry, name) for name in of_part),
            entry.is_verified,
            *(getattr(entry.about, name, None) for name in _LINKS),
        ]
        for entry in entries
    )
    return csv_text(
        [
            "rank",
            "team",
            "method",
            "submission_id",
            "submitted_at",
            *names,
            *ends,
            *_STANDING,
            *_SELF_REPORTED,
            *DECLARATIONS,
            "award",
            "unranked_for",
            "baseline",
            *of_part,
            "verified",
            *_LINKS,
        ],
        rows,
    )


def combined_csv(board: CombinedBoard) -> str:
    names = [metric.name for metric in board.columns]
    rows = (
        [
            entry.rank,
            entry.team,
            entry.method,
            *map(entry.metrics.get, names),
            *(s.score for s in entry.splits.values()),
            *(entry.interval or (None, None)),
            entry.baseline,
            *board.parts.values(),
            entry.is_verified,
        ]
        for entry in board.entries
    )
    by_split = [f"{split}.{board.ranking_metric}" for split in board.split_weights]
    parts = [f"{split}.part" for split in board.parts]
    return csv_text(
        ["rank", "team", "method", *names, *by_split, "low", "high", "baseline", *parts, "verified"], rows
    )
