"""Keeps the public record in step with the submissions. The public is shown nothing but listings."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.submission.info import SubmissionInfo
from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.schedule import hold_frozen_view
from roadboard_server.database import changed, database_time
from roadboard_server.submissions.board_rules import record_combined_rule, record_split_rule
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.models import Evaluation, Listing, Outcome, Submission
from roadboard_server.teams.models import Team
from roadboard_server.text import web_link, without_email_addresses

_MOST_CONDITIONS = 50
"""With more, it is quicker to go through the whole split."""


@dataclass(frozen=True)
class About:
    """What the team says about its method. It is self-reported, and changes no score."""

    authors: list[str]
    affiliation: str
    description: str
    link: str | None
    frame_dt: int | None
    runtime_ms: float | None
    uses_video: bool | None
    uses_outlier_exposure: bool | None
    uses_extra_data: bool | None
    report_link: str | None = None
    code_link: str | None = None

    @property
    def is_empty(self) -> bool:
        return all(value in (None, "", []) for value in vars(self).values())


def about_of(submission: Submission) -> About:
    info = SubmissionInfo.from_json(submission.info) if submission.info else SubmissionInfo()
    description = info.description if submission.description is None else submission.description
    return About(
        authors=[without_email_addresses(author) for author in info.authors],
        affiliation=without_email_addresses(info.affiliation),
        description=without_email_addresses(description),
        link=web_link(info.link if submission.link is None else submission.link),
        frame_dt=info.frame_dt,
        runtime_ms=info.runtime_ms,
        uses_video=submission.uses_video,
        uses_outlier_exposure=submission.uses_outlier_exposure,
        uses_extra_data=submission.uses_extra_data,
        report_link=web_link(submission.report_link or ""),
        code_link=web_link(submission.code_link or ""),
    )


def publish_changes(session: Session) -> None:
    """A rule of every transaction. One that changes a scored submission or a team must lock its challenge."""
    stale: defaultdict[Split, list[sa.ColumnElement[bool]]] = defaultdict(list)
    evaluated = [each.submission for each in changed(session, Evaluation, "is_current") if each.is_current]
    for submission in {*changed(session, Submission), *evaluated}:
        if submission.outcome is Outcome.SCORED:
            stale[submission.split].append(Submission.id == submission.id)
    for team in changed(session, Team, "name", "disqualified_for"):
        for split in team.challenge.splits:
            stale[split].append(Submission.team_id == team.id)
    for line in changed(session, FinalEntry, "is_out"):
        stale[line.submission.split].append(Submission.id == line.submission_id)
    for split in changed(session, Split, "settings"):  # Its closing may have moved.
        if split in session:
            stale[split].append(_may_be_or_have_been_late(split))
    for split, conditions in stale.items():
        _publish(session, split, sa.or_(*conditions) if len(conditions) <= _MOST_CONDITIONS else sa.true())
    for split in changed(session, Split, "settings", "frozen_at"):
        if split in session and record_split_rule(
            session, split, _after_freezes(database_time(session), [split])
        ):
            _next_version(session, split)
    for challenge in changed(session, Challenge, "settings"):
        record_combined_rule(session, challenge, _after_freezes(database_time(session), challenge.splits))


def _after_freezes(now: datetime, splits: list[Split]) -> datetime:
    """A clock that steps back must not reach behind a freeze."""
    freezes = [split.frozen_at for split in splits if split.frozen_at and split.frozen_view]
    return max([now, *(at + timedelta(microseconds=1) for at in freezes)])


def _may_be_or_have_been_late(split: Split) -> sa.ColumnElement[bool]:
    listed = sa.select(Listing.submission_id).where(Listing.split_id == split.id, Listing.until.is_(None))
    closing = split.settings.closes_at
    is_after = Submission.submitted_at > closing if closing else sa.false()
    return is_after | Submission.id.not_in(listed.correlate(None))


def _publish(session: Session, split: Split, condition: sa.ColumnElement[bool]) -> None:
    scored = (Submission.split_id == split.id, Submission.outcome == Outcome.SCORED, condition)
    final_ids = set(
        session.scalars(
            sa.select(FinalEntry.submission_id).join(Submission).where(~FinalEntry.is_out, *scored)
        )
    )
    listings = session.scalars(sa.select(Listing).join(Submission).where(Listing.until.is_(None), *scored))
    present = {listing.submission_id: listing for listing in listings}
    now, version = database_time(session), None
    hold_frozen_view(split, now)
    now = _after_freezes(now, [split])
    for evaluation in session.scalars(CURRENT.where(*scored)).all():
        submission = evaluation.submission
        is_listed = submission.id in final_ids or (submission.is_offered and not submission.is_barred)
        old, facts = present.get(submission.id), _public_facts(evaluation) if is_listed else None
        if old and facts and all(getattr(old, name) == value for name, value in facts.items()):
            continue
        if old or facts:
            version = version or _next_version(session, split)
        if old and version:
            old.until, old.board_version = now, version
        if facts:
            place = {"split_id": split.id, "submission_id": submission.id}
            session.add(Listing(**place, since=now, board_version=version, **facts))


def reread_listings(session: Session, evaluation: Evaluation) -> None:
    """Has every server read an evaluation's rows again, past ones included."""
    own = sa.select(Listing).where(Listing.submission_id == evaluation.submission_id)
    if listings := session.scalars(own.where(Listing.evaluation_id == evaluation.id)).all():
        version = _next_version(session, evaluation.submission.split)
        for listing in listings:
            listing.board_version = version


def _next_version(session: Session, split: Split) -> int:
    """Counted by the database, which holds the row until the commit. So versions commit in their order."""
    raised = sa.update(Split).where(Split.id == split.id).values(board_version=Split.board_version + 1)
    raised = raised.execution_options(changes_only=split.board_key)
    return session.scalars(raised.returning(Split.board_version)).one()


def _public_facts(evaluation: Evaluation) -> dict[str, Any]:
    submission = evaluation.submission
    is_named = submission.visibility is Visibility.PUBLIC
    return {
        "evaluation_id": evaluation.id,
        "method": submission.method,
        "is_verified": submission.is_verified,
        "team_name": submission.team.name if is_named and submission.team else None,
        "about": _stored(about_of(submission)) if is_named else None,
    }


def _stored(about: About) -> dict[str, Any]:
    """Without absent links, so that a listing from before they existed does not pass for outdated."""
    return {key: value for key, value in asdict(about).items() if value or not key.endswith("_link")}
