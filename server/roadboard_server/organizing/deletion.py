"""Deletes a challenge or a split with all that is in it, and gives an account of that."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.limits import readable_size
from roadboard_server.accounts.models import User
from roadboard_server.challenges import audit
from roadboard_server.challenges.deleted_labels import remember_labels
from roadboard_server.challenges.models import LabelUse, Split
from roadboard_server.challenges.people_models import Registration
from roadboard_server.challenges.read_only import require_not_archived
from roadboard_server.challenges.truth_store import remove_unless_used
from roadboard_server.database import advisory_lock, after_commit
from roadboard_server.errors import Conflict
from roadboard_server.jobs.models import Job
from roadboard_server.operations.cleanup import referenced_keys
from roadboard_server.organizing import dependent_rows
from roadboard_server.organizing.announcement_mail import take_back_all
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.dependent_rows import Rows
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.setup_changes import tell
from roadboard_server.site import Site
from roadboard_server.storage.base import StoreUnreachable
from roadboard_server.submissions.board_rules import BoardRule
from roadboard_server.submissions.models import BaselineRun, Outcome, Submission
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.tables import metadata
from roadboard_server.teams.models import Team
from roadboard_server.text import counted
from roadboard_server.uploads import resumable

_TABLES = metadata.tables


def delete_challenge(context: OrganizerContext) -> None:
    """It must be confirmed. The context is of no use afterwards."""
    session, challenge = context.session, context.challenge
    table = _TABLES["challenges"]
    rows = dependent_rows.with_dependents(table, table.c.id == challenge.id)
    teams = _count(session, Team.challenge_id == challenge.id)
    text = (
        f'The challenge "{challenge.slug}" ({challenge.title}) is deleted for good, with its ground truth, '
        f"rules, announcements, pictures, audit log and {counted(teams, 'team')}. "
        "People keep their accounts."
    )
    tell(session, Consequence(kind=Kind.SPLIT, text=text, is_loss=True))
    for split in challenge.splits:
        _account_for(context, split, is_loss=True)
    if waiting := _only_waiting_here(context):
        text = f"Accounts that wait for its approval alone are deleted: {len(waiting):,}."
        tell(session, Consequence(kind=Kind.TEAM, text=text, is_loss=True))
    take_back_all(context)
    advisory_lock(session, "truths")
    remember_labels(session, challenge)
    audit.record(session, context.actor, None, "deleted a challenge", f"{challenge.slug}: {challenge.title}")
    kept = _prepare(context, rows)
    truths = dependent_rows.pointed_at(session, rows, _TABLES["truth_versions"])
    _delete_with_jobs(session, rows)
    dependent_rows.delete_if_unused(session, _TABLES["truth_versions"], truths)
    session.execute(sa.delete(User).where(User.id.in_(waiting)))
    session.expunge(challenge)
    after_commit(session, partial(_delete_files, context.site, kept - referenced_keys(session)))


def delete_split(context: OrganizerContext, split: Split, *, must_confirm: bool = False) -> None:
    """With submissions in it, or as part of the combined leaderboard, it must always be confirmed."""
    session, challenge, table = context.session, context.challenge, _TABLES["splits"]
    require_not_archived(challenge)
    was_combined = _take_out_of_combined(context, split)
    is_loss = must_confirm or was_combined or _count(session, Submission.split_id == split.id) > 0
    _account_for(context, split, is_loss)
    if split.file_keys is not None:
        text = "Take it out of the challenge file too, or `admin apply` will add it again."
        tell(session, Consequence(kind=Kind.SPLIT, text=text, split=split.name, is_plain=True))
    context.record("deleted a split", split=split)
    rows = dependent_rows.with_dependents(table, table.c.id == split.id)
    del rows[table]  # The session deletes it, so that the transaction's rules see that.
    kept = _prepare(context, rows)
    _delete_with_jobs(session, rows)
    challenge.splits.remove(split)
    session.flush()
    if (held := challenge.combined) and split.name in held.splits:
        raise Conflict(
            f'The split "{split.name}" is part of the combined leaderboard, which is frozen. '
            "Reveal the frozen leaderboards first."
        )
    after_commit(session, partial(_delete_files, context.site, kept - referenced_keys(session)))


def _account_for(context: OrganizerContext, split: Split, is_loss: bool) -> None:
    """It also leaves the label guard the number of scores that no quota counts any more."""
    session = context.session
    is_own = Submission.split_id == split.id
    scores = _count(session, is_own, Submission.outcome == Outcome.SCORED, Submission.team_id.is_not(None))
    text = f"The split {split.name} is deleted, with {', '.join(_contents(session, split))}."
    if scores and not split.labels_public:
        text += " If its hidden ground truth is used again, every team gets a fresh quota on it."
        is_its = LabelUse.challenge_id == split.challenge_id, LabelUse.split_name == split.name
        for use in session.scalars(sa.select(LabelUse).where(*is_its, LabelUse.truth_id == split.truth_id)):
            use.lost_scores += scores
    tell(session, Consequence(kind=Kind.SPLIT, text=text, split=split.name, is_loss=is_loss))


def _contents(session: Session, split: Split) -> Iterator[str]:
    yield "its leaderboard"
    if split.finalized_at:
        yield "its final ranking and awards"
    is_own = Submission.split_id == split.id
    if submissions := _count(session, is_own):
        by = sa.select(sa.func.count(Submission.team_id.distinct())).where(is_own)
        teams = session.scalars(by).one()
        yield counted(submissions, "submission") + f" of {counted(teams, 'team')}" * bool(teams)
    stored = sa.select(sa.func.sum(Submission.size)).where(is_own, Submission.blob_key.is_not(None))
    if size := session.scalar(stored):
        yield f"{readable_size(int(size))} of submitted files"
    if uploads := _count(session, Upload.split_id == split.id, ~Upload.is_finalized):
        yield counted(uploads, "unfinished upload")
    if runs := _count(session, BaselineRun.split_id == split.id, BaselineRun.submission_id.is_(None)):
        yield counted(runs, "unfinished baseline")


def _count(session: Session, *conditions: sa.ColumnElement[bool]) -> int:
    return session.scalars(sa.select(sa.func.count()).where(*conditions)).one()


def _take_out_of_combined(context: OrganizerContext, split: Split) -> bool:
    """Says if it was in there. Dated views must not take a later split of that name for it."""
    challenge = context.challenge
    is_combined = BoardRule.challenge_id == challenge.id, BoardRule.split_id.is_(None)
    for past in context.session.scalars(sa.select(BoardRule).where(*is_combined)).all():
        if past.rule and split.name in past.rule["splits"]:
            past.rule = None
    combined = challenge.settings.combined
    if combined is None or split.name not in combined.splits:
        return False
    rest = {name: weight for name, weight in combined.splits.items() if name != split.name}
    combined = combined.model_copy(update={"splits": rest}) if len(rest) > 1 else None
    challenge.settings = challenge.settings.model_copy(update={"combined": combined})
    return True


def _only_waiting_here(context: OrganizerContext) -> list[int]:
    """No one could approve them any more, and they would keep their addresses from signing up again."""
    here = Registration.challenge_id == context.challenge.id
    asked, elsewhere = (sa.select(Registration.user_id).where(each) for each in (here, ~here))
    waiting = sa.select(User.id).where(User.verified_at.is_(None), User.id.in_(asked))
    return list(context.session.scalars(waiting.where(User.id.not_in(elsewhere))))


def _prepare(context: OrganizerContext, rows: Rows) -> set[str]:
    """Ends the uploads, holds the jobs still, and returns the keys of all blobs that the site has now."""
    session = context.session
    for upload in session.scalars(sa.select(Upload).where(rows[_TABLES["uploads"]])).all():
        resumable.remove(context.site, session, upload)
    session.flush()
    for is_ours in dependent_rows.in_batches(Job.id.expression, _job_ids(session, rows)):
        session.execute(sa.select(Job.id).where(is_ours).order_by(Job.id).with_for_update())
    return referenced_keys(session)


def _delete_with_jobs(session: Session, rows: Rows) -> None:
    """A worker that has one of the jobs stops at its next heartbeat."""
    ids = _job_ids(session, rows)
    dependent_rows.delete_rows(session, rows)
    for is_ours in dependent_rows.in_batches(Job.id.expression, ids):
        session.execute(sa.delete(Job).where(is_ours))


def _job_ids(session: Session, rows: Rows) -> set[int]:
    return dependent_rows.pointed_at(session, rows, _TABLES["jobs"])


def _delete_files(site: Site, keys: set[str]) -> None:
    """What stays behind is for `roadboard admin clean-up`."""
    for key in keys:
        if key.startswith(("truth/", "images/")):
            with suppress(OSError, StoreUnreachable):
                remove_unless_used(site, key)
        else:
            site.blobs.delete(key)
