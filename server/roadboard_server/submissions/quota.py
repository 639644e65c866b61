"""The quota, rolling and in total, read from and written to the ledger."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from roadboard_server.accounts.models import User
from roadboard_server.challenges.config import QuotaConfig
from roadboard_server.challenges.models import Split
from roadboard_server.errors import Forbidden, RateLimited
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.quota_models import Charge, ChargedMember, ExtraSlot
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import members_of, team_of
from roadboard_server.times import next_whole_second, readable_time, utc_now

Charges = dict[int, datetime]
"""Their times, by their ids."""


@dataclass(frozen=True)
class Quota:
    submissions: int | None
    days: int | None
    remaining: int | None
    """With the extra ones. None where the split has no quota."""
    extra: int
    """Unused slots that the organizers granted. They are used once the others are gone."""
    next_slot_at: datetime | None
    """None while slots remain, and once the total is used up."""
    total: int | None = None
    """The limit for the split's whole time, if it has one."""
    total_remaining: int | None = None
    """What is left of that, without the extra ones."""


def quota_of(session: Session, user: User, split: Split, now: datetime) -> Quota:
    """The quota of the user's team or, if they have none, what they would bring to one."""
    team = team_of(session, user, split.challenge)
    if team:
        return quotas_by_team(session, split, [team.id], now)[team.id]
    return _quota(split, _of_person(session, split, now, user), 0, now)


def quotas_by_team(
    session: Session, split: Split, team_ids: Collection[int], now: datetime
) -> dict[int, Quota]:
    charges = _of_teams(session, split, now, team_ids)
    extras = Counter(
        slot.team_id for slot in session.scalars(_unused_extras(split).where(ExtraSlot.team_id.in_(team_ids)))
    )
    return {team_id: _quota(split, charges[team_id], extras[team_id], now) for team_id in team_ids}


def require_slot(session: Session, user: User, split: Split, now: datetime) -> Quota:
    quota = quota_of(session, user, split, now)
    if quota.next_slot_at:
        raise RateLimited(
            f"Your team has used its quota on this split ({quota.submissions} in {quota.days} days). "
            f"You can submit again at {readable_time(quota.next_slot_at)}.",
            quota.next_slot_at - now,
        )
    if quota.remaining == 0:
        raise Forbidden(
            f"Your team has used its whole quota on this split ({quota.total} in total). "
            "It does not renew, but the organizers can grant an extra submission."
        )
    return quota


def joinable_at(session: Session, user: User, team: Team, split: Split, now: datetime) -> datetime | None:
    """When the user's and the team's charges will fit one window together. None if they do now."""
    if (rule := _binding_rule(split)) is None:
        return None
    own, theirs = (_in_window(side, rule, now) for side in _both_sides(session, user, team, split, now))
    last_in_the_way = _last_in_the_way(own, theirs, rule.submissions)
    return last_in_the_way and next_whole_second(last_in_the_way + timedelta(days=rule.days))


def exceeds_total(session: Session, user: User, team: Team, split: Split, now: datetime) -> bool:
    """Whether the user's and the team's charges will never fit one quota together."""
    if (rule := _binding_rule(split)) is None or rule.total is None:
        return False
    return _last_in_the_way(*_both_sides(session, user, team, split, now), rule.total) is not None


def _binding_rule(split: Split) -> QuotaConfig | None:
    """The quota that limits who may join whom."""
    return None if split.is_settled else split.settings.effective_quota


def _both_sides(
    session: Session, user: User, team: Team, split: Split, now: datetime
) -> tuple[Charges, Charges]:
    return _of_person(session, split, now, user), _of_teams(session, split, now, [team.id])[team.id]


def _last_in_the_way(own: Charges, theirs: Charges, limit: int) -> datetime | None:
    """None if they fit. They do if one side has all of the other's, since no one then gains scores."""
    only_own = [at for id_, at in own.items() if id_ not in theirs]
    only_theirs = [at for id_, at in theirs.items() if id_ not in own]
    together = sorted((own | theirs).values(), reverse=True)
    if not (only_own and only_theirs and len(together) > limit):
        return None
    return min(together[limit], max(only_own), max(only_theirs))


def share_charges(session: Session, team: Team) -> None:
    """Puts all that counts for the team on each member, so that neither side gains slots by parting."""
    in_challenge = Charge.split_id.in_([split.id for split in team.challenge.splits])
    carried = aliased(ChargedMember)
    is_new = ~sa.exists().where(carried.user_id == Membership.user_id, carried.charge_id == Charge.id)
    is_the_teams = Charge.id.in_(sa.select(_team_charges([team.id]).c.charge_id))
    pairs = sa.select(Membership.user_id, Charge.id).join_from(Membership, Charge, is_the_teams)
    new = pairs.where(Membership.team_id == team.id, in_challenge, is_new)
    session.execute(sa.insert(ChargedMember).from_select(["user_id", "charge_id"], new))


def charge(session: Session, submission: Submission, team: Team, quota: Quota) -> None:
    """Also where there is no quota, since the organizer may set one later."""
    line = Charge(
        submission_id=submission.id,
        split_id=submission.split_id,
        team_id=team.id,
        charged_at=submission.submitted_at,
    )
    if quota.remaining == quota.extra:
        unused = _unused_extras(submission.split).where(ExtraSlot.team_id == team.id)
        line.extra_slot_id = session.scalars(unused).all()[0].id
    session.add(line)
    session.flush()
    session.add_all(
        ChargedMember(charge_id=line.id, user_id=user.id) for user in members_of(session, team.id)
    )


def refund(session: Session, submission: Submission) -> None:
    session.execute(
        sa.update(Charge).where(Charge.submission_id == submission.id).values(refunded_at=utc_now())
    )


def charged_addresses(session: Session, submission: Submission) -> set[str]:
    """Of the team's members at the time of the upload, and of those who have shared its charge since."""
    charged = sa.select(User.email).join(ChargedMember).join(Charge)
    return set(session.scalars(charged.where(Charge.submission_id == submission.id)))


def take_back_extra(session: Session, team: Team, split: Split) -> bool:
    """Whether the team had an unused extra slot."""
    slot = session.scalar(_unused_extras(split).where(ExtraSlot.team_id == team.id).limit(1))
    if slot:
        # A refunded charge may still point at it.
        session.execute(sa.update(Charge).where(Charge.extra_slot_id == slot.id).values(extra_slot_id=None))
        session.delete(slot)
    return slot is not None


def _personal_charges() -> sa.Select[int]:
    """Joined with each user whose mailbox they are on. An older site may have several accounts of one."""
    charged = aliased(User)
    on_accounts = sa.select(ChargedMember.charge_id).join(charged, charged.id == ChargedMember.user_id)
    return on_accounts.join(User, User.mailbox == charged.mailbox)


def _team_charges(team_ids: Collection[int]) -> sa.Subquery:
    """`charge_id` and `team_id` for each charge on one of the teams, or on one of its members."""
    own = sa.select(Charge.id.label("charge_id"), Charge.team_id).where(Charge.team_id.in_(team_ids))
    of_members = (
        _personal_charges().add_columns(Membership.team_id).join(Membership, Membership.user_id == User.id)
    )
    return sa.union(own, of_members.where(Membership.team_id.in_(team_ids))).subquery()


def _of_teams(session: Session, split: Split, now: datetime, team_ids: Collection[int]) -> dict[int, Charges]:
    """For each team, the charges that count now, in the window or towards the total."""
    pairs, charges = _team_charges(team_ids), defaultdict[int, Charges](dict)
    counted = sa.select(pairs.c.team_id, Charge.id, Charge.charged_at).join(
        Charge, Charge.id == pairs.c.charge_id
    )
    for team_id, charge_id, charged_at in session.execute(counted.where(_counts(split, now))):
        charges[team_id][charge_id] = charged_at
    return charges


def _of_person(session: Session, split: Split, now: datetime, user: User) -> Charges:
    is_theirs = Charge.id.in_(_personal_charges().where(User.id == user.id))
    return dict(
        session.execute(sa.select(Charge.id, Charge.charged_at).where(_counts(split, now), is_theirs)).all()
    )


def _counts(split: Split, now: datetime) -> sa.ColumnElement[bool]:
    rule = split.settings.effective_quota
    if rule is None:
        return sa.false()
    is_recent: sa.ColumnElement[bool] = (
        sa.true() if rule.total else Charge.charged_at > now - timedelta(days=rule.days)
    )
    if split.is_benchmark:  # It starts afresh, or a used-up total would shut a team out.
        is_recent = sa.and_(is_recent, Charge.charged_at >= split.finalized_at)
    return sa.and_(
        Charge.split_id == split.id, Charge.refunded_at.is_(None), Charge.extra_slot_id.is_(None), is_recent
    )


def _unused_extras(split: Split) -> sa.Select[ExtraSlot]:
    is_used = sa.exists().where(Charge.extra_slot_id == ExtraSlot.id, Charge.refunded_at.is_(None))
    return sa.select(ExtraSlot).where(ExtraSlot.split_id == split.id, ~is_used)


def _in_window(charges: Charges, rule: QuotaConfig, now: datetime) -> Charges:
    return {id_: at for id_, at in charges.items() if at > now - timedelta(days=rule.days)}


def _quota(split: Split, charges: Charges, extra: int, now: datetime) -> Quota:
    rule = split.settings.effective_quota
    if rule is None:
        return Quota(None, None, None, 0, None)
    newest = sorted(_in_window(charges, rule, now).values(), reverse=True)[: rule.submissions]
    regular, of_total = rule.submissions - len(newest), rule.total and max(0, rule.total - len(charges))
    remaining = (regular if of_total is None else min(regular, of_total)) + extra
    must_wait = not remaining and of_total != 0
    next_slot_at = next_whole_second(newest[-1] + timedelta(days=rule.days)) if must_wait else None
    return Quota(rule.submissions, rule.days, remaining, extra, next_slot_at, rule.total, of_total)
