"""Stores announcements, and what each audit event concerns."""

import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from roadboard_server.database import UtcDateTime

revision = "0013"
down_revision = "0012"

_BLANK = dict.fromkeys(("team_id", "team_name", "split_id", "split_name", "submission_id", "method"))
_ID = r"\b[0-9a-f]{20}\b"
_ENTRIES = re.compile(rf"^(?:[\w-]+: )?{_ID}(?:, {_ID})*[.:]? ?| of {_ID}$")
_OF_NO_SPLIT = ("challenge", "account", "organize", "rules", "token", "link", "code", "signed")


def _owner(name: str, table: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, nullable=False, index=True)


def upgrade() -> None:
    op.create_table(
        "announcements",
        sa.Column("id", sa.Integer(), primary_key=True),
        _owner("challenge_id", "challenges"),
        sa.Column("urn", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("is_automatic", sa.Boolean(), nullable=False),
        sa.Column("posted_at", UtcDateTime(), nullable=False),
        sa.Column("corrected_at", UtcDateTime()),
        sa.Column("mailed_at", UtcDateTime()),
        sqlite_autoincrement=True,
    )
    subjects = op.create_table(
        "audit_subjects",
        sa.Column("id", sa.Integer(), primary_key=True),
        _owner("event_id", "audit_events"),
        sa.Column("team_id", sa.Integer(), sa.ForeignKey("teams.id", ondelete="SET NULL"), index=True),
        sa.Column("team_name", sa.Text()),
        sa.Column("split_id", sa.Integer(), sa.ForeignKey("splits.id", ondelete="SET NULL"), index=True),
        sa.Column("split_name", sa.Text()),
        sa.Column(
            "submission_id", sa.Text(), sa.ForeignKey("submissions.id", ondelete="SET NULL"), index=True
        ),
        sa.Column("method", sa.Text()),
        sa.Column("mention", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    for (challenge_id,) in _rows("SELECT id FROM challenges"):
        op.bulk_insert(subjects, list(_find_subjects(challenge_id)))


def _rows(query: str, challenge_id: int = 0) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), {"challenge": challenge_id}))


def _find_subjects(challenge_id: int) -> Iterator[dict[str, Any]]:
    """From the events' text. It goes back in time, since a name may have been another's before."""
    teams = dict(_rows("SELECT id, name FROM teams WHERE challenge_id = :challenge", challenge_id))
    splits = dict(_rows("SELECT name, id FROM splits WHERE challenge_id = :challenge", challenge_id))
    entries = {
        row.submission_id: row._asdict()
        for row in _rows(
            "SELECT submissions.id AS submission_id, coalesce(method, 'Unnamed') AS method, team_id, "
            "teams.name AS team_name, split_id, splits.name AS split_name FROM submissions "
            "JOIN splits ON splits.id = split_id LEFT JOIN teams ON teams.id = team_id "
            "WHERE splits.challenge_id = :challenge",
            challenge_id,
        )
    }
    events = "SELECT id, action, detail FROM audit_events WHERE challenge_id = :challenge ORDER BY id DESC"
    for event_id, action, detail in _rows(events, challenge_id):
        if re.search("team|member|extra", action):
            found = _team(teams, splits, action, detail)
        else:
            found = _entries(entries, detail) or _split(splits, action, detail)
        yield from ({**_BLANK, "event_id": event_id, **each} for each in found)


def _entries(entries: dict[str, dict[str, Any]], detail: str) -> list[dict[str, Any]]:
    mention = found[0] if (found := _ENTRIES.search(detail)) else ""
    known = [entries[each] for each in re.findall(_ID, mention) if each in entries]
    return [{**entry, "mention": "" if number else mention} for number, entry in enumerate(known)]


def _split(splits: dict[str, int], action: str, detail: str) -> list[dict[str, Any]]:
    found = re.search(r"^([\w-]+)(?:: |$| (?=at ))| on ([\w-]+)(?=, as job)", detail)
    if not found or (name := found[1] or found[2]) not in splits or any(w in action for w in _OF_NO_SPLIT):
        return []
    split_id = splits.pop(name) if action == "added a split" else splits[name]
    return [{"split_id": split_id, "split_name": name, "mention": found[0]}]


def _team(teams: dict[int, str], splits: dict[str, int], action: str, detail: str) -> list[dict[str, Any]]:
    """`teams` has the names just after the event, and is left with those just before it."""
    if at_end := {"renamed a team": " → ", "removed a member": " from "}.get(action):
        fitting = [id_ for id_, name in teams.items() if detail.endswith(at_end + name)]
    else:
        starts = " on " if "extra" in action else ". "
        fitting = [id_ for id_, name in teams.items() if detail == name or detail.startswith(name + starts)]
    if not fitting:
        return []
    team_id = max(fitting, key=lambda id_: (len(teams[id_]), id_))
    name = teams[team_id]
    subject = {"team_id": team_id, "team_name": name, "mention": detail[: len(name) + 2]}
    if action == "renamed a team":
        teams[team_id], subject["mention"] = detail.removesuffix(f" → {name}"), ""
    elif action == "removed a member":
        subject["mention"] = f" from {name}"
    elif action == "started a team":
        del teams[team_id]
    elif found := re.match(rf"{re.escape(name)} on ([\w-]+)\.? ?", detail):
        subject |= {"split_id": splits.get(found[1]), "split_name": found[1], "mention": found[0]}
    return [subject]
