"""Announces a transaction's changes of dates, quota, rules and ground truth.

Of the ground truth, only the fact of a change is told. Nothing here reads labels, a private part or results.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from roadboard_server.challenges.announcement_models import Announcement
from roadboard_server.challenges.config import SplitSettings
from roadboard_server.challenges.models import AuditEvent, Challenge, ChallengeState, Split
from roadboard_server.challenges.people_models import Organizer
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.challenges.setting_words import quota_in_words
from roadboard_server.organizing.announcement_mail import announced, mail_changes
from roadboard_server.organizing.announcements import post_changes
from roadboard_server.organizing.challenges import has_submissions
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.life import MADE_A_DRAFT
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Membership
from roadboard_server.text import counted
from roadboard_server.times import readable_time, utc_now


@dataclass(frozen=True)
class _SplitTerms:
    settings: SplitSettings
    truth_hash: str
    """Of the one that it has, or is moving to."""
    scored_truth_hash: str
    frozen_at: datetime | None
    frozen_truth_hash: str | None


@dataclass(frozen=True)
class Terms:
    state: ChallengeState
    takes_submissions: bool
    rules_version: int
    splits: dict[int, _SplitTerms]


def terms_of(context: OrganizerContext) -> Terms | None:
    """None if no one relies on them."""
    challenge = context.challenge
    if challenge.is_draft and not _has_participants(context):
        return None
    splits = {split.id: _split_terms(split) for split in challenge.splits}
    return Terms(challenge.state, _takes_submissions(challenge), challenge.rules_version, splits)


def announce_changes(context: OrganizerContext, before: Terms | None) -> None:
    """All in one announcement. The mail of a draft's goes out when it is published again."""
    if before is None:
        return
    challenge = context.challenge
    is_back = before.state is ChallengeState.DRAFT and not challenge.is_draft
    to_mail = [*_missed(context)] if is_back else []
    general = [*_archiving(challenge, before), *_rules(challenge, before)]
    sentences, is_urgent = [], bool(general)
    for split in challenge.splits:
        if old := before.splits.get(split.id):
            own = [*_dates(split, old), *_quota(split, old), *_ground_truth(split, old)]
        else:
            own = [] if split.settings.closed else [*_new_split(split)]
        sentences += own
        is_urgent |= bool(own) and not (old and _is_setting_up(context, split, old.settings))
    if sentences or general:
        posted = post_changes(context, sentences + general)
        to_mail += [posted] if is_urgent else []
    if to_mail and not challenge.is_draft:
        mail_changes(context, to_mail)


def _has_participants(context: OrganizerContext) -> bool:
    organizers = sa.select(Organizer.user_id).where(Organizer.challenge_id == context.challenge.id)
    others = Membership.challenge_id == context.challenge.id, Membership.user_id.not_in(organizers)
    return bool(context.session.scalar(sa.select(sa.exists().where(*others))))


def _missed(context: OrganizerContext) -> Sequence[Announcement]:
    """Those that were posted since it became a draft again."""
    hidings = AuditEvent.challenge_id == context.challenge.id, AuditEvent.action == MADE_A_DRAFT
    since = sa.select(sa.func.max(AuditEvent.at)).where(*hidings).scalar_subquery()
    return announced(context, Announcement.is_automatic, Announcement.posted_at >= since)


def _is_setting_up(context: OrganizerContext, split: Split, old: SplitSettings) -> bool:
    """No team has used the split or can, and no date that teams could plan with has moved."""
    new = split.settings
    has_moved = old.opens_at not in (None, new.opens_at) or old.closes_at not in (None, new.closes_at)
    is_by_team = Submission.team_id.is_not(None)
    return old.closed and new.closed and not has_moved and not has_submissions(context, split, is_by_team)


def _takes_submissions(challenge: Challenge) -> bool:
    return any(phase_of(split, utc_now()) in (Phase.UPCOMING, Phase.OPEN) for split in challenge.splits)


def _archiving(challenge: Challenge, before: Terms) -> Iterator[str]:
    if challenge.is_archived and before.takes_submissions:
        yield "The challenge is archived, and takes no more submissions."
    elif before.state is ChallengeState.ARCHIVED and _takes_submissions(challenge):
        yield "The challenge is no longer archived."


def _rules(challenge: Challenge, before: Terms) -> Iterator[str]:
    if challenge.rules_version > before.rules_version:
        consequence = (
            "A team can submit again once all of its members have accepted them, on the team's page."
            if challenge.required_rules_version > before.rules_version
            else "It is a minor edit, which no one has to accept."
        )
        yield f"The rules have changed, to version {challenge.rules_version}. {consequence}"


def _split_terms(split: Split) -> _SplitTerms:
    coming = split.next_truth or split.truth
    held = split.frozen_view.truth_hash if split.frozen_view else None
    return _SplitTerms(split.settings, coming.hash, split.truth.hash, split.frozen_at, held)


def _new_split(split: Split) -> Iterator[str]:
    yield f"There is a new split, {split.name}."
    yield from _dates(split, _SplitTerms(SplitSettings(), "", "", None, None))


def _dates(split: Split, before: _SplitTerms) -> Iterator[str]:
    name, old, new = split.name, before.settings, split.settings
    if split.finalized_at:
        if old.open_benchmark != new.open_benchmark:
            state = "is open as a running benchmark" if new.open_benchmark else "is closed to submissions"
            yield f"The split {name} {state}."
    elif new.closed > old.closed:
        yield f"The split {name} is closed to submissions."
    elif new.closed < old.closed and (phase := phase_of(split, utc_now())) is not Phase.CLOSED:
        if phase is Phase.OPEN:
            yield f"The split {name} is open for submissions."
        elif new.opens_at and new.opens_at == old.opens_at:
            yield f"The split {name} opens at {readable_time(new.opens_at)}."
    yield from _moved(f"The deadline of {name}", old.closes_at, new.closes_at)
    yield from _moved(f"The opening of {name}", old.opens_at, new.opens_at)
    if old.grace_minutes != new.grace_minutes and new.closes_at:
        now, then = (counted(each.grace_minutes, "minute") for each in (new, old))
        yield f"The grace period of {name} is now {now}. It was {then}."
    if split.frozen_at or not split.finalized_at:
        yield from _moved(f"The leaderboard freeze of {name}", before.frozen_at, split.frozen_at)


def _moved(what: str, old: datetime | None, new: datetime | None) -> Iterator[str]:
    if new and new != old:
        yield f"{what} is now {readable_time(new)}." + (f" It was {readable_time(old)}." if old else "")
    elif old and not new:
        yield f"{what}, which was {readable_time(old)}, no longer applies."


def _quota(split: Split, before: _SplitTerms) -> Iterator[str]:
    old, new = before.settings.effective_quota, split.settings.effective_quota
    if old != new:
        now, then = (quota_in_words(each) if each else "unlimited" for each in (new, old))
        yield f"The quota of {split.name} is now {now}. It was {then}."


def _ground_truth(split: Split, before: _SplitTerms) -> Iterator[str]:
    what, coming = f"ground truth of {split.name}", _split_terms(split).truth_hash
    if before.frozen_truth_hash:  # A freeze hides rescorings until it ends.
        if not split.frozen_view and coming != before.frozen_truth_hash:
            yield f"The {what} has changed since the freeze began."
    elif coming != before.truth_hash:
        yield (
            f"The change of the {what} is called off, so the scores stay as they are."
            if coming == before.scored_truth_hash
            else f"The {what} has changed. Submissions are rescored with it, which uses no quota."
        )
    if split.settings.labels != before.settings.labels:
        yield f"The {what} is now {split.settings.labels}."
    if split.settings.share_truth > before.settings.share_truth:
        yield f"The {what} can now be downloaded."
