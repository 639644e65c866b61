"""The record of who did what. Each event is written in the transaction of its action."""

import enum
from collections.abc import Sequence
from typing import Protocol, TypedDict, Unpack

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.audit_models import AuditSubject
from roadboard_server.challenges.models import AuditEvent, Challenge, Split

UNNAMED = "Unnamed"
"""A submission whose file has not given a method's name."""


class SystemActor(enum.StrEnum):
    HOST = "the host's command line"
    SITE = "the site"


Actor = User | SystemActor


class TeamLike(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...


class SubmissionLike(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def method(self) -> str | None: ...
    @property
    def team(self) -> TeamLike | None: ...
    @property
    def split(self) -> Split: ...


class About(TypedDict, total=False):
    """What an event concerns. The log names and links these, so the `detail` given leaves them out."""

    team: TeamLike
    split: Split
    submission: SubmissionLike
    """It brings its team and its split."""
    submissions: Sequence[SubmissionLike]


def record(
    session: Session,
    actor: Actor,
    challenge: Challenge | None,
    action: str,
    detail: str = "",
    **about: Unpack[About],
) -> None:
    """Call it before deleting anything that it is `about`."""
    name = actor.email if isinstance(actor, User) else str(actor)
    mention = _mention(about, detail)
    event = AuditEvent(
        challenge_id=challenge and challenge.id, actor=name, action=action, detail=mention + detail
    )
    session.add(event)
    if about:
        session.flush()  # For the ids of new rows.
        rows = [
            {"event_id": event.id, "mention": "" if number else mention, **row}
            for number, row in enumerate(_subjects(about))
        ]
        session.execute(sa.insert(AuditSubject), rows)


def _mention(about: About, detail: str) -> str:
    """How the stored detail starts, so that it is whole by itself."""
    team, split = about.get("team"), about.get("split")
    start = " on ".join(each.name for each in (team, split) if each)
    if entry := about.get("submission"):
        start = entry.id
    elif entries := about.get("submissions"):
        start = ": ".join(filter(None, (start, ", ".join(each.id for each in entries))))
    if not start or detail.startswith(f"{start} → "):
        return ""
    return start + (". " if team or entry else ": ") * bool(detail)


def _subjects(about: About) -> list[dict[str, object]]:
    entries = [about["submission"]] if "submission" in about else about.get("submissions", ())
    rows = [_subject(each.team, each.split, each) for each in entries]
    return rows or [_subject(about.get("team"), about.get("split"), None)]


def _subject(team: TeamLike | None, split: Split | None, entry: SubmissionLike | None) -> dict[str, object]:
    return {
        "team_id": team and team.id,
        "team_name": team and team.name,
        "split_id": split and split.id,
        "split_name": split and split.name,
        "submission_id": entry and entry.id,
        "method": entry and (entry.method or UNNAMED),
    }
