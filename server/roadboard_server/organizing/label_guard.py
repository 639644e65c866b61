"""Keeps labels that were ever hidden on a site from becoming public by a slip.

Every truth that a split takes is recorded for good, as hidden or as public, and compared by its content.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import sqlalchemy as sa

from roadboard.dataset.frames import FrameKey
from roadboard_server.accounts.models import User
from roadboard_server.challenges.config import AS_UPLOADED
from roadboard_server.challenges.deleted_labels import DeletedLabelUse, deleted_uses, with_any_of
from roadboard_server.challenges.fingerprints import Fingerprints, joined
from roadboard_server.challenges.models import LabelUse, Split, TruthVersion
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.truth_store import fetch_manifest, version_fingerprints
from roadboard_server.challenges.visibility import split_path
from roadboard_server.database import advisory_lock
from roadboard_server.errors import Conflict, Forbidden
from roadboard_server.organizing.context import OrganizerContext

_IF_MEANT = (
    'To confirm, add --reveal-labels to the command, tick "Confirm revealing hidden ground truth" '
    "on the page, or pass reveal_labels in the API."
)


def record_label_uses(context: OrganizerContext, may_reveal: bool) -> None:
    """Refuses what would reveal hidden labels, unless it `may_reveal` them. What already holds may stay."""
    advisory_lock(context.session, "truths")
    uses = list(context.session.scalars(sa.select(LabelUse).order_by(LabelUse.id)))
    public_before = [use for use in uses if use.is_public and use.is_current]
    begun = _bring_up_to_date(context, uses)
    hidden = [use for use in uses if not use.is_public]
    for use in begun:
        if use.is_public:
            _check_revealing(context, use, hidden, public_before, may_reveal)
        else:
            _check_hiding(context, use, [each for each in public_before if each.is_current], may_reveal)
            _check_quota(context, context.split(use.split_name), may_reveal)


def remarks_on(context: OrganizerContext, split: Split) -> list[str]:
    """What its organizers should know of a split's hidden labels. It would give teams a hint."""
    if split.labels_public:
        return []
    uses = context.session.scalars(sa.select(LabelUse).order_by(LabelUse.id)).all()
    labels, remarks = _labels(context, [split.next_truth or split.truth]), []
    if with_any_of(labels, deleted_uses(context.session, is_public=True)) or any(
        use.is_public and _overlaps(context, use, labels) for use in uses
    ):
        remarks.append(
            f"Some ground truth of {split.name} has been public on this site, so teams may have it."
        )
    others = [
        use
        for use in uses
        if use.is_current and not use.is_public and _is_theirs(context, use)
        if (use.challenge_id, use.split_name) != (split.challenge_id, split.name)
    ]
    if names := dict.fromkeys(_path(use) for use in others if _overlaps(context, use, labels)):
        remarks.append(
            f"{split.name} shares hidden ground truth with {', '.join(names)}. Each has a quota of its own."
            + " Scores there can tell teams of this split's private part." * split.has_private_part
        )
    probed: list[LabelUse | DeletedLabelUse] = [
        *(use for use in uses if use.lost_scores and _overlaps(context, use, labels)),
        *with_any_of(labels, deleted_uses(context.session, is_public=False)),
    ]
    if scores := sum(use.lost_scores for use in probed if _is_theirs(context, use)):
        remarks.append(
            f"Teams got scores on ground truth of {split.name} in a split that is deleted: {scores:,}. "
            "Its quota does not count those."
        )
    return remarks


def share_hidden_labels(context: OrganizerContext, one: Split, other: Split) -> bool:
    if one.labels_public or other.labels_public:
        return False
    own, others = (_labels(context, {each.truth, each.next_truth or each.truth}) for each in (one, other))
    return bool(np.isin(own, others).any())


def _bring_up_to_date(context: OrganizerContext, uses: list[LabelUse]) -> list[LabelUse]:
    """Changes `uses` to what the challenge has now, and returns those that begin with this change."""
    own = {
        (use.split_name, use.truth_id, use.is_public): use
        for use in uses
        if use.challenge is context.challenge
    }
    settled = [use for use in own.values() if use.is_current and not use.is_provisional]
    for earlier in own.values():
        earlier.is_current = False
    begun = []
    for split in context.challenge.splits:
        is_untouched = split.settings == AS_UPLOADED and split.file_keys is None
        for truth in {split.truth, split.next_truth or split.truth}:
            use = own.get((split.name, truth.id, split.labels_public))
            if use is None:
                use = LabelUse(
                    truth=truth,
                    challenge=context.challenge,
                    split_name=split.name,
                    is_public=split.labels_public,
                    is_current=True,
                    is_provisional=not split.labels_public,
                )
                context.session.add(use)
                uses.append(use)
            use.is_current, use.is_provisional = True, use.is_provisional and is_untouched
            if not use.is_provisional and use not in settled:
                begun.append(use)
        if split.labels_public and split.file_keys is None:  # No one chose to hide what it started with.
            for (name, _, _), start in own.items():
                if name == split.name and start.is_provisional and start.truth is split.truth:
                    context.session.delete(start)
                    uses.remove(start)
    return begun


def _check_revealing(
    context: OrganizerContext,
    use: LabelUse,
    hidden: Sequence[LabelUse],
    public: Sequence[LabelUse],
    may_reveal: bool,
) -> None:
    deleted = deleted_uses(context.session, is_public=False)
    if not hidden and not deleted:
        return
    labels = np.setdiff1d(_labels(context, [use.truth]), _labels(context, (each.truth for each in public)))
    # Corrected labels differ a little in every frame, but their frames keep their names.
    frames = _frames(context, [use]) - _frames(
        context, (each for each in public if each.challenge is context.challenge)
    )
    sources: list[LabelUse | DeletedLabelUse] = [
        source
        for source in hidden
        if _overlaps(context, source, labels)
        or (source.challenge is context.challenge and frames & _frames(context, [source]))
    ]
    sources += with_any_of(labels, deleted)
    if not sources:
        return
    if not all(_is_theirs(context, source) for source in sources):
        # Which frames match would tell another challenge's organizer that a guess was right.
        raise Forbidden(
            f'"{use.split_name}" would show ground truth that a challenge of other organizers has hidden. '
            "Only the site's host can reveal it, with --reveal-labels."
        )
    source = max(sources, key=lambda each: isinstance(each, LabelUse) and each.is_current)
    what = f"ground truth that {_path(source)} has had as hidden"
    if not may_reveal:
        raise Conflict(
            f'The split "{use.split_name}" would make public {what}. {_IF_MEANT}', field="reveal_labels"
        )
    context.record("revealed hidden ground truth", f"{use.split_name}: {what}")


def _check_hiding(
    context: OrganizerContext, use: LabelUse, public: Sequence[LabelUse], may_reveal: bool
) -> None:
    labels = _labels(context, [use.truth]) if public else joined([])
    for source in public:
        if _overlaps(context, source, labels):
            path = split_path(context.session, source.challenge, source.split_name)
            what = f"ground truth that the public split {path} shows"
            if not may_reveal:
                raise Conflict(
                    f'The hidden split "{use.split_name}" has {what}. {_IF_MEANT}', field="reveal_labels"
                )
            context.record("gave a hidden split public ground truth", f"{use.split_name}: {what}")


def _check_quota(context: OrganizerContext, split: Split, may_reveal: bool) -> None:
    """Enough scores give labels away, as when a split without a quota takes the test labels by a slip."""
    for other in context.challenge.splits:
        if _daily_slots(split) > _daily_slots(other) and share_hidden_labels(context, split, other):
            what = f'the hidden ground truth of "{other.name}", under a looser quota'
            if not may_reveal:
                raise Conflict(f'The split "{split.name}" has {what}. {_IF_MEANT}', field="reveal_labels")
            context.record("opened hidden ground truth to more scores", what, split=split)


def _daily_slots(split: Split) -> float:
    quota = split.settings.effective_quota
    return quota.submissions / quota.days if quota else math.inf


def _labels(context: OrganizerContext, truths: Iterable[TruthVersion]) -> Fingerprints:
    return joined(version_fingerprints(context.site.blobs, truth) for truth in set(truths))


def _frames(context: OrganizerContext, uses: Iterable[LabelUse]) -> set[FrameKey]:
    return {frame.key for use in uses for frame in fetch_manifest(context.site.blobs, use.truth).frames}


def _overlaps(context: OrganizerContext, use: LabelUse, labels: Fingerprints) -> bool:
    return bool(np.isin(_labels(context, [use.truth]), labels, assume_unique=True).any())


def _is_theirs(context: OrganizerContext, use: LabelUse | DeletedLabelUse) -> bool:
    if not isinstance(context.actor, User):
        return True
    if isinstance(use, DeletedLabelUse):
        return any(user.id == context.actor.id for user in use.organizers)
    return organizes(context.session, context.actor, use.challenge)


def _path(use: LabelUse | DeletedLabelUse) -> str:
    if isinstance(use, DeletedLabelUse):
        return f"the deleted {use.path}"
    return f"{use.challenge.slug}/{use.split_name}"
