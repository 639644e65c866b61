"""What a disqualification or a reinstatement does to final rankings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.models import Split
from roadboard_server.database import database_time
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.final_models import Amendment, FinalEntry
from roadboard_server.submissions.final_versions import (
    FinalStanding,
    Version,
    amendments_of,
    final_lines,
    store_version,
    unawarded,
    version_of,
    version_with,
)
from roadboard_server.submissions.models import IS_OFFERED, Listing, Submission
from roadboard_server.submissions.notifications import notify_of_amendment
from roadboard_server.teams.models import Team
from roadboard_server.text import folded_name, free_text

Subject = Team | Submission


@dataclass(frozen=True)
class AmendedEntry:
    team: str | None
    method: str | None
    submission_id: str
    is_anonymous: bool
    was_in: bool
    rank_before: int | None
    award_before: str | None
    is_in: bool
    rank: int | None
    award: str | None


@dataclass(frozen=True)
class AmendmentPreview:
    split: str
    entries: list[AmendedEntry]
    unawarded: list[str]
    """A sentence for each award that a submission has now, and nobody would get."""


class _Plan(NamedTuple):
    split: Split
    lines: Sequence[FinalEntry]
    submission: Submission
    """The one that leaves or returns."""
    after: Version


def subject_of(context: OrganizerContext, team: int | str | None, entry: str | None) -> Subject:
    if team and not entry:
        return context.team(team)
    if entry and not team:
        return context.submission(entry)
    raise Invalid("Give either a team or an entry.")


def preview_amendments(
    context: OrganizerContext, subject: Subject, disqualifies: bool
) -> list[AmendmentPreview]:
    """One for each final ranking that would change."""
    return [
        AmendmentPreview(
            split.name,
            [_amended(line, after) for line in lines if not line.is_out or line.submission_id in after],
            [*_lost_awards(split, lines, after)],
        )
        for split, lines, _, after in _plans(context, subject, disqualifies)
    ]


def amend(context: OrganizerContext, subject: Subject, disqualifies: bool, note: str) -> None:
    session, note = context.session, free_text(note, "note", 1000).strip()
    for split, lines, submission, after in [*_plans(context, subject, disqualifies)]:
        if not note:
            raise Conflict(
                f'This amends the final ranking of "{split.name}", so it needs a public note. '
                "Preview the amendment, and give one."
            )
        if submission.visibility is Visibility.ANONYMOUS and submission.team:
            _require_no_name(note, submission.team)
        assert split.finalized_at is not None
        # Each version needs a moment of its own for its link, even if the clock has stepped back.
        last = max([split.finalized_at, *(each.at for each in amendments_of(session, split))])
        before, now = version_of(lines), max(database_time(session), last + timedelta(microseconds=1))
        session.add(Amendment(split_id=split.id, at=now, note=note, before=before))
        store_version(lines, after)
        split.board_version += 1
        context.record("amended a final ranking", note, submission=submission)
        for line in lines:
            old, new = before.get(line.submission_id), after.get(line.submission_id)
            if (old and (old.rank, old.award)) != (new and (new.rank, new.award)):
                notify_of_amendment(context.site.settings, session, line, old, note)


def _plans(context: OrganizerContext, subject: Subject, disqualifies: bool) -> Iterator[_Plan]:
    is_team = isinstance(subject, Team)
    is_meant = (Submission.team_id if is_team else Submission.id) == subject.id
    meant = sa.select(FinalEntry).join(Submission).where(is_meant).order_by(FinalEntry.split_id)
    for line in context.session.scalars(meant).all():
        submission, split = line.submission, line.submission.split
        other = submission if is_team else submission.team
        is_out = disqualifies or bool(other and other.disqualified_for)
        if is_out == line.is_out or is_out != disqualifies:
            continue
        if is_team and submission.visibility is Visibility.ANONYMOUS:
            _require_untraceable(context, submission, disqualifies)
        lines = final_lines(context.session, split)
        staying = [each for each in lines if not (is_out if each is line else each.is_out)]
        yield _Plan(split, lines, submission, version_with(staying, split.final_awards or []))


def _lost_awards(split: Split, lines: Sequence[FinalEntry], after: Version) -> Iterator[str]:
    held, given = {line.award for line in lines}, {each.award for each in after.values()}
    yield from unawarded(after.values(), [each if each in held else "" for each in split.final_awards or []])
    for line in lines:
        if line.award and line.own_award and line.award not in given:
            yield f'Nobody gets "{line.award}", because it was set by hand. You can give it again afterwards.'


def _amended(line: FinalEntry, after: Version) -> AmendedEntry:
    submission, new = line.submission, after.get(line.submission_id, FinalStanding(None, None, None))
    return AmendedEntry(
        team=submission.team.name if submission.team else None,
        method=submission.method,
        submission_id=submission.id,
        is_anonymous=submission.visibility is Visibility.ANONYMOUS,
        was_in=not line.is_out,
        rank_before=line.rank,
        award_before=line.award,
        is_in=submission.id in after,
        rank=new.rank,
        award=new.award,
    )


def _require_no_name(note: str, team: Team) -> None:
    if re.search(rf"(?<!\w){re.escape(folded_name(team.name))}(?!\w)", folded_name(note)):
        raise Invalid(
            "The note is public, and this finalist is anonymous. Leave the team's name out.", field="note"
        )


def _require_untraceable(context: OrganizerContext, anonymous: Submission, disqualifies: bool) -> None:
    """The team's named submissions must not leave or return at the same moment as its anonymous one."""
    named = (
        sa.select(Listing.id)
        .join(Submission)
        .where(Submission.team_id == anonymous.team_id, Listing.team_name.is_not(None))
    )
    if disqualifies:
        moving, advice = named.where(Listing.until.is_(None)), "and the team at another time"
    else:
        moving = named.where(IS_OFFERED, Submission.visibility == Visibility.PUBLIC)
        advice = "reinstate the team, and reinstate that submission at another time"
    if context.session.scalar(moving.limit(1)):
        raise Conflict(
            "This team's final submission is anonymous, and moving its named submissions at the same moment "
            f"would give it away. Disqualify the submission {anonymous.id} by itself, {advice}."
        )
