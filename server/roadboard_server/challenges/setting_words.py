"""Settings and their changes in plain words, for the audit log and for announcements."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from roadboard.limits import readable_size
from roadboard_server.text import counted
from roadboard_server.times import readable_time

_LABELS = {
    "team_size": "maximum team size",
    "approve_teams": "approval of teams",
    "combined": "combined leaderboard",
    "rank_by": "ranking by",
    "labels": "ground truth",
    "share_truth": "download of the ground truth",
    "show_classes": "scores by class",
    "show_images": "camera images",
    "list_by": "listed submission",
    "opens_at": "opening",
    "closes_at": "deadline",
    "grace_minutes": "minutes of grace",
    "require_report": "report required",
    "require_code": "code required",
    "open_benchmark": "running benchmark",
    "max_upload_size": "largest upload",
    "keep_files_days": "days that files are kept",
    "reported": "reported results",
}
_ONLY_NAMED = ("description", "rules", "reported", "contact")
"""Too long for a line or, for the contact, perhaps a person's address."""


def changes_in_words(old: BaseModel, new: BaseModel) -> str:
    """Empty if nothing differs."""
    return "; ".join(
        change_in_words(key, getattr(old, key), value) for key, value in new if value != getattr(old, key)
    )


def quota_in_words(quota: Any) -> str:
    window = "day" if quota.days == 1 else f"{quota.days:,} days"
    total = f", and {quota.total:,} in all" if quota.total else ""
    return f"{counted(quota.submissions, 'submission')} per {window}{total}"


def change_in_words(key: str, old: Any, new: Any) -> str:
    label = _LABELS.get(key, key.replace("_", " "))
    if key in _ONLY_NAMED:
        return f"{label}: {'edited' if old and new else 'added' if new else 'removed'}"
    return f"{label}: {spelled(key, old)} → {spelled(key, new)}"


def spelled(key: str, value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() if key.endswith("_upload_size"):
            return readable_size(value)
        case float():
            return f"{value:g}"
        case datetime():
            return readable_time(value)
        case None | "" | []:
            return "none"
        case BaseModel() if key == "quota":
            return quota_in_words(value)
        case BaseModel() | Mapping():
            given = {name: each for name, each in dict(value).items() if each is not None}
            return f"({', '.join(f'{name} {spelled(name, each)}' for name, each in given.items())})"
        case list():
            return ", ".join(spelled(key, each) for each in value)
    return str(value)
