"""Passes a mailbox's past on to its next account, so that giving up an address sheds nothing."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mailbox_digests import identity_digests, mailbox_digester
from roadboard_server.accounts.models import Identity, User
from roadboard_server.accounts.redaction import replacing_mailboxes, rewritten
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import could_see_labels
from roadboard_server.challenges.people_models import FormerOrganizer, Organizer
from roadboard_server.database import changed
from roadboard_server.settings import Settings
from roadboard_server.submissions.models import Evaluation, Submission
from roadboard_server.submissions.quota import share_charges
from roadboard_server.submissions.quota_models import Charge, ChargedMember
from roadboard_server.submissions.trace_models import Trace
from roadboard_server.teams.label_access import mark_teams
from roadboard_server.teams.models import FormerMember
from roadboard_server.teams.queries import teams_of
from roadboard_server.times import utc_now

TRACE_LIFE = timedelta(days=365)
"""Or until the challenge's last closing, if that is later."""


def leave_traces(session: Session, user: User, digests: Iterable[str]) -> None:
    """Of all that follows the user between teams, under each digest. Their challenges must be locked."""
    now, teams = utc_now(), teams_of(session, user)
    for team in teams:
        share_charges(session, team)
    charges = sa.select(Split.challenge_id, Charge.id).select_from(ChargedMember).join(Charge).join(Split)
    facts: list[dict[str, Any]] = [
        {"challenge_id": challenge_id, "charge_id": charge_id}
        for challenge_id, charge_id in session.execute(charges.where(ChargedMember.user_id == user.id))
    ]
    former = session.scalars(sa.select(FormerMember).where(FormerMember.user_id == user.id))
    stays = {each.team: (each.left_at, each.is_bound) for each in former}
    stays |= {team: (now, bool(team.disqualified_for)) for team in teams}
    facts += [
        {"challenge_id": team.challenge_id, "team_id": team.id, "left_at": left_at, "is_bound": is_bound}
        for team, (left_at, is_bound) in stays.items()
    ]
    organized = (
        sa.select(kind.challenge_id).filter_by(user_id=user.id) for kind in (Organizer, FormerOrganizer)
    )
    challenges = session.scalars(sa.select(Challenge)).all()
    # The challenge from which they know another's labels may be deleted, before or after this.
    known = {each.id for each in challenges if could_see_labels(session, user, each)}
    facts += [{"challenge_id": each} for each in known.union(session.scalars(sa.union(*organized)))]
    ends = {
        challenge.id: max(
            [now + TRACE_LIFE, *(split.settings.closes_at or now for split in challenge.splits)]
        )
        for challenge in challenges
    }
    session.add_all(
        Trace(**{"digest": digest, "left_at": now, "expires_at": ends[fact["challenge_id"]]} | fact)
        for digest in digests
        for fact in facts
    )


def inherit_traces(settings: Settings, session: Session) -> None:
    """A rule of every transaction, so that no way of getting an account or an address can miss it."""
    linking = [each.user_id for each in changed(session, Identity, "subject") if each in session]
    users = [
        *changed(session, User, "mailbox", "verified_at"),
        *(session.get_one(User, each) for each in linking),
    ]
    for user in dict.fromkeys(users):
        if user.verified_at and user in session:
            inherit(settings, session, user)


def inherit(settings: Settings, session: Session, user: User) -> None:
    digests = {mailbox_digester(session)(user.email), *identity_digests(session, user)}
    is_theirs = (Trace.digest.in_(digests), Trace.expires_at > utc_now())
    traces = session.scalars(sa.select(Trace).where(*is_theirs).order_by(Trace.id)).all()
    if not traces:
        return
    teams = sorted(teams_of(session, user), key=lambda team: team.challenge_id)
    for trace in traces:
        if trace.charge_id:
            session.merge(ChargedMember(user_id=user.id, charge_id=trace.charge_id))
        elif not trace.team_id:
            session.merge(FormerOrganizer(user_id=user.id, challenge_id=trace.challenge_id))
        elif trace.team_id not in (team.id for team in teams):
            stay = session.merge(FormerMember(user_id=user.id, team_id=trace.team_id, left_at=trace.left_at))
            stay.is_bound = bool(stay.is_bound or trace.is_bound)
        session.delete(trace)
    for team in teams:
        mark_teams(settings, session, team.challenge)


def was_charged(session: Session, submission: Submission, address: str) -> bool:
    """Whether the address was a member's when the file came, and has been given up since."""
    is_it = (Charge.submission_id == submission.id, Trace.digest == mailbox_digester(session)(address))
    return session.scalar(sa.select(Trace.id).join(Charge).where(*is_it).limit(1)) is not None


def hide_traced_addresses(session: Session) -> None:
    """A rule of every transaction. A team's file may be read after an address in it was erased."""
    for submission in changed(session, Submission, "info", "error"):
        _hide(session, submission, submission, "info", "error")
    for evaluation in changed(session, Evaluation, "warnings", "unfit_for"):
        _hide(session, evaluation, evaluation.submission, "warnings", "unfit_for")


def _hide(session: Session, row: object, submission: Submission, *names: str) -> None:
    quoting = [name for name in names if "@" in str(getattr(row, name))]
    if quoting and row in session and submission.team_id:
        digests = set(session.scalars(sa.select(Trace.digest).where(Trace.team_id == submission.team_id)))
        for name in quoting if digests else ():
            rewrite = replacing_mailboxes(session, digests, "a former member's address")
            setattr(row, name, rewritten(getattr(row, name), rewrite))


def prune_traces(session: Session) -> None:
    session.execute(sa.delete(Trace).where(Trace.expires_at <= utc_now()))
