"""What an upload would do, told before a byte is sent."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.errors import InvalidSubmission
from roadboard.submission.visibility import Visibility
from roadboard_server.accounts.models import User
from roadboard_server.challenges.config import ListBy
from roadboard_server.challenges.models import Split
from roadboard_server.errors import Invalid
from roadboard_server.jobs.models import SCORING_QUEUE
from roadboard_server.jobs.presence import has_worker
from roadboard_server.previews.board_changes import replacement
from roadboard_server.previews.consequences import Consequence, Kind, submission_words
from roadboard_server.previews.final_changes import final_sentence
from roadboard_server.site import Site
from roadboard_server.submissions.details import UploadDetails
from roadboard_server.submissions.eligibility import account_problem, method_name
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.models import IS_LIVE, IS_OFFERED, Evaluation, Listing, Submission
from roadboard_server.submissions.quota import Quota, quota_of
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import members_of, team_of
from roadboard_server.text import folded_name
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import require_can_read, require_may_submit
from roadboard_server.uploads.duplicates import repeated_entry


@dataclass(frozen=True)
class Earlier:
    id: str
    method: str | None
    submitted_at: datetime


@dataclass(frozen=True)
class Preview:
    team: str
    method: str
    quota: Quota
    replaces: Earlier | None
    """The entry whose place on the board it would take."""
    list_by: ListBy
    """If `best`, it takes that place only with a better score."""
    names_team: bool
    """It is to be anonymous, but the team has shown this method name under its own."""
    same_file: Earlier | None
    is_repeat: bool
    """Sending it would make no entry and use no slot, but point to `same_file`."""
    similar_methods: list[str]
    """The team's earlier names of which a new one may be a typo."""
    has_worker: bool
    consequences: list[Consequence]
    """As in the preview of any other action. They hold once the file is scored."""


@dataclass(frozen=True)
class FileClaims:
    size: int
    sha256: str
    method: str
    account: str


def method_names(session: Session, team: Team) -> list[str]:
    """From all splits, the latest first."""
    named = (
        sa.select(Submission.method).where(Submission.team_id == team.id, IS_LIVE).group_by(Submission.method)
    )
    return list(filter(None, session.scalars(named.order_by(sa.func.max(Submission.arrival).desc()))))


def preview(
    site: Site, session: Session, user: User, split: Split, details: UploadDetails, file: FileClaims
) -> Preview:
    """Raises the refusal that the upload, or its scoring, would meet."""
    require_can_read(split, details)
    team = team_of(session, user, split.challenge)
    repeated = team and repeated_entry(session, team, split, file.sha256, details.resize)
    if not (team and repeated):
        team = require_may_submit(site, session, user, split, file.size, file.sha256, resize=details.resize)
    if problem := account_problem(file.account, {member.email for member in members_of(session, team.id)}):
        raise Invalid(str(InvalidSubmission([problem])))
    method, known = method_name(details.method, file.method), method_names(session, team)
    theirs = Submission.team_id == team.id, Submission.split_id == split.id

    def latest(*conditions: sa.ColumnElement[bool]) -> Earlier | None:
        live = sa.select(Submission).where(*theirs, IS_LIVE, *conditions)
        found = session.scalar(live.order_by(Submission.arrival.desc()).limit(1))
        return Earlier(found.id, found.method, found.submitted_at) if found else None

    is_listed: tuple[sa.ColumnElement[bool], ...] = (
        Submission.method == method,
        IS_OFFERED,
        Submission.disqualified_for.is_(None),
    )
    is_listed += (Submission.visibility == details.visibility,)
    if split.list_by == "best":  # A freeze hides a change of the ranking.
        scored = CURRENT.where(*theirs, *is_listed, Evaluation.metrics.is_not(None))
        rivals, ranking = session.scalars(scored.order_by(Submission.arrival)).all(), split.ranking
        ranks = ranking.ranks([ranking.scores(each.metrics or {}) for each in rivals])
        is_listed += tuple(Submission.id == rivals[n].submission_id for n, _ in ranks[:1])
    by_folded = {folded_name(name): name for name in known}
    similar = [] if method in known else difflib.get_close_matches(folded_name(method), by_folded, cutoff=0.8)
    found = Preview(
        team=team.name,
        method=method,
        quota=quota_of(session, user, split, utc_now()),
        replaces=latest(*is_listed),
        list_by=split.list_by,
        names_team=details.visibility is Visibility.ANONYMOUS and _is_known_name(session, team, method),
        same_file=Earlier(repeated.id, repeated.method, repeated.submitted_at)
        if repeated
        else latest(Submission.sha256 == file.sha256),
        is_repeat=repeated is not None,
        similar_methods=[by_folded[name] for name in similar],
        has_worker=has_worker(session, SCORING_QUEUE),
        consequences=[],
    )
    if repeated:
        return found
    is_offered = details.visibility is not Visibility.PRIVATE
    final = _as_final(session, team, split) if is_offered else []
    return replace(found, consequences=[*_consequences(found, split), *final])


def _consequences(found: Preview, split: Split) -> Iterator[Consequence]:
    for name in found.similar_methods:
        text = f'Your team already has a method "{name}". Did you mean it?'
        yield Consequence(kind=Kind.METHOD_NAME, text=text)
    if found.names_team:
        text = "Your team has used this method name in public, so readers can guess whose submission this is."
        yield Consequence(kind=Kind.METHOD_NAME, text=text)
    if old := found.replaces:
        words = submission_words(old.method, old.submitted_at)
        yield replacement(split.name, old.id, words, found.list_by == "best")


def _as_final(session: Session, team: Team, split: Split) -> Iterator[Consequence]:
    """A team's latest submission is its final one, unless it has chosen another."""
    if split.finalized_at:
        return
    for evaluation in final_evaluations(session, split, Submission.team_id == team.id):
        if not (old := evaluation.submission).is_chosen:
            words = submission_words(old.method, old.submitted_at)
            text = final_sentence("Your team", split.name, "this one", words)
            yield Consequence(kind=Kind.FINAL, text=text, split=split.name)


def _is_known_name(session: Session, team: Team, method: str) -> bool:
    named = sa.select(Listing.method).join(Submission).where(Submission.team_id == team.id)
    shown = session.scalars(named.where(Listing.team_name.is_not(None)).distinct())
    return folded_name(method) in map(folded_name, shown)
