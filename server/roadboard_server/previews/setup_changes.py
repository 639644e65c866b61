"""What a change of settings means. Only organizers make one."""

from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import Phase
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.states import ChallengeState, SplitState
from roadboard_server.submissions.models import Submission
from roadboard_server.text import counted
from roadboard_server.times import readable_time, utc_now

_TOLD = "consequences"


def tell(session: Session, consequence: Consequence) -> None:
    """For what no comparison finds, such as the contents of what is deleted."""
    session.info.setdefault(_TOLD, []).append(consequence)


def told(session: Session) -> list[Consequence]:
    return list(session.info.get(_TOLD, ()))


def challenge_changes(before: ChallengeState, after: ChallengeState) -> Iterator[Consequence]:
    if (old := before.settings.combined) != (new := after.settings.combined):
        text = "The combined leaderboard is removed."
        if new:
            text = f"The combined leaderboard is ranked {'anew ' * bool(old)}from {', '.join(new.splits)}."
        yield Consequence(kind=Kind.RANKING, text=text, is_plain=old is None)
    teams = [team for team in after.teams.values() if team.members]
    if teams and after.required_rules_version > before.required_rules_version:
        members = counted(sum(len(team.members) for team in teams), "member")
        yield Consequence(
            kind=Kind.RULES,
            text=f"No team can submit until all of its members have accepted the new rules. That blocks "
            f"{counted(len(teams), 'team')} with {members}. If the rules still mean the same, a minor edit "
            'blocks no one: tick "Minor edit" on the page, or give --minor-edit or minor_edit.',
        )


def split_changes(
    session: Session, split: Split, before: SplitState, after: SplitState
) -> Iterator[Consequence]:
    for kind, found in (
        (Kind.SCHEDULE, None if split.challenge.is_archived else _schedule(before, after)),
        (Kind.FREEZE, _freeze(before, after)),
        (Kind.RANKING, _ranking(before, after)),
        (Kind.GROUND_TRUTH, _labels(before, after)),
        (Kind.GROUND_TRUTH, _private_part(before, after)),
        (Kind.FILES, _files(session, split, before)),
    ):
        if found:
            yield Consequence(kind=kind, text=found[0], split=after.name, is_plain=found[1])


_Sentence = tuple[str, bool] | None
"""And whether it is plain."""


def _schedule(before: SplitState, after: SplitState) -> _Sentence:
    old, new, name = before.settings, after.settings, f"The split {after.name}"
    is_by_hand = old.closed != new.closed
    if before.phase is after.phase and not is_by_hand:
        return None
    if after.phase is Phase.OPEN:
        return f"{name} opens to submissions at once.", is_by_hand
    if after.phase is Phase.UPCOMING and new.opens_at:
        text = f"{name} takes no submissions until it opens, at {readable_time(new.opens_at)}."
        return text, before.phase is not Phase.OPEN
    if after.phase is not Phase.CLOSED:
        return (f"{name} takes no more submissions.", True) if before.phase is Phase.OPEN else None
    verb = "stays closed" if before.phase is Phase.CLOSED else "closes at once"
    if new.closed or not new.closes_at:
        return f"{name} {verb}, and takes no submissions.", True
    why = f"since its closing time, {readable_time(new.closes_at)}, has passed"
    return f"{name} {verb}, {why}. Submissions made after that do not count.", False


def _freeze(before: SplitState, after: SplitState) -> _Sentence:
    board = f"leaderboard of {after.name}"
    if before.frozen_at == after.frozen_at:
        return None
    if after.is_frozen:
        return f"The {board} freezes at once. The public sees no later change until it is revealed.", True
    if after.frozen_at:
        return f"The {board} freezes at {readable_time(after.frozen_at)}.", True
    if before.is_frozen:
        return f"The freeze ends, and everyone sees the live {board}.", False
    return f"The coming freeze of the {board} is called off.", True


def _ranking(before: SplitState, after: SplitState) -> _Sentence:
    old, new, changes = before.settings, after.settings, []
    if after.lineup is None:
        return None
    if old.ranking_config() != new.ranking_config():
        metric = "the new weights" if new.weights else after.lineup.standings.ranking.metric.label
        changes.append(f"ranks by {metric}")
    if old.list_by != new.list_by:
        changes.append(f"lists each method's {new.list_by} submission")
    text = f"The leaderboard of {after.name} {' and '.join(changes)}."
    return (text, True) if changes else None


def _labels(before: SplitState, after: SplitState) -> _Sentence:
    if before.settings.labels == after.settings.labels:
        return None
    if after.settings.labels == "public":
        effect = "Everyone can see the detailed results and pictures, which give it away."
    else:
        effect = "Only organizers can see the detailed results and pictures."
    return f"The ground truth of {after.name} becomes {after.settings.labels}. {effect}", False


def _private_part(before: SplitState, after: SplitState) -> _Sentence:
    if before.has_private_part == after.has_private_part:
        return None
    decider = "its private part alone" if after.has_private_part else "all of its sequences"
    return f"The final ranking of {after.name} will use {decider}.", True


def _files(session: Session, split: Split, before: SplitState) -> _Sentence:
    days, earlier = split.settings.keep_files_days, before.settings.keep_files_days
    if not days or (earlier and days >= earlier):
        return None
    is_due = (
        Submission.split_id == split.id,
        Submission.blob_key.is_not(None),
        Submission.outcome.is_not(None),
        Submission.submitted_at < utc_now() - timedelta(days=days),
    )
    count = session.scalars(sa.select(sa.func.count()).where(*is_due)).one()
    text = (
        f"Files submitted to {split.name} are deleted for good after {counted(days, 'day')}, and cannot be "
        f"rescored then. Already that old: {counted(count, 'file')}."
    )
    return text, False
