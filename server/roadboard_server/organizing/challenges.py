"""Creates and edits challenges and splits."""

import re
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.dataset.truth import Truth
from roadboard.limits import readable_size
from roadboard.tracks.registry import track_named
from roadboard_server.accounts.models import User
from roadboard_server.challenges.audit import Actor
from roadboard_server.challenges.config import (
    COMBINED,
    SLUG_PATTERN,
    SLUG_RULE,
    ChallengeSettings,
    CombinedConfig,
    SplitSettings,
)
from roadboard_server.challenges.image_store import are_stored
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Challenge, ChallengeState, RulesText, Split
from roadboard_server.challenges.people_models import Organizer
from roadboard_server.challenges.queries import find_split, holder_of_slug, lock_challenge
from roadboard_server.challenges.setting_words import changes_in_words
from roadboard_server.challenges.truth_store import truth_version
from roadboard_server.challenges.visibility import may_see
from roadboard_server.database import advisory_lock
from roadboard_server.errors import Conflict, Forbidden, Invalid
from roadboard_server.faults import InvalidField
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.site import Site
from roadboard_server.submissions import rescoring
from roadboard_server.submissions.final_entries import count_late
from roadboard_server.submissions.galleries import queue_redrawing
from roadboard_server.submissions.models import IS_LIVE, Submission
from roadboard_server.submissions.notifications import ask_for_links
from roadboard_server.times import utc_now

_FIXED_WHEN_FINAL = (
    "rank_by",
    "weights",
    "opens_at",
    "closes_at",
    "grace_minutes",
    "require_report",
    "require_code",
)


def create_challenge(
    site: Site, session: Session, actor: Actor, slug: str, settings: ChallengeSettings
) -> OrganizerContext:
    if isinstance(actor, User) and not actor.is_organizer:
        raise Forbidden("Only an account that the host has made an organizer can create challenges.")
    lock_challenge(session, slug)
    if taken := holder_of_slug(session, slug):
        spelling = taken.slug if may_see(session, taken) else slug
        raise Conflict(f'There is already a challenge "{spelling}".', field="slug")
    challenge = Challenge(slug=slug, state=ChallengeState.DRAFT, settings=settings, splits=[])
    session.add(challenge)
    session.flush()
    session.add(RulesText(challenge_id=challenge.id, version=1, text=settings.rules))
    if isinstance(actor, User):
        session.add(Organizer(user_id=actor.id, challenge_id=challenge.id))
    session.flush()
    context = OrganizerContext(site, session, actor, challenge, is_new=True)
    context.record("created the challenge", settings.title)
    return context


def edit_challenge(context: OrganizerContext, changes: Mapping[str, Any], is_minor_edit: bool) -> None:
    """New rules must be accepted again by every member, unless it is a minor edit."""
    challenge, old = context.challenge, context.challenge.settings
    if combined := changes.get("combined"):
        changes = {**changes, "combined": _with_own_spelling(challenge, combined)}
    new = old.model_copy(update=changes)
    words = changes_in_words(old, new)
    if (
        old.combined
        and new.combined != old.combined
        and all(context.split(n).finalized_at for n in old.combined.splits)
    ):
        raise Conflict("The combined ranking is final, so its settings cannot change.")
    if new.combined and new.combined != old.combined:
        for split in challenge.splits:
            if split.name in new.combined.splits:
                require_installed(split.track)
    if not words:
        return
    challenge.settings = new
    context.record("edited the challenge", words)
    if new.rules.split() != old.rules.split():
        version = challenge.rules_version = challenge.rules_version + 1
        challenge.required_rules_version = challenge.required_rules_version if is_minor_edit else version
        context.session.add(RulesText(challenge_id=challenge.id, version=version, text=new.rules))
        context.record(
            "changed the rules", f"version {version}, {'a minor edit' if is_minor_edit else 'to be accepted'}"
        )


def _with_own_spelling(challenge: Challenge, combined: CombinedConfig) -> CombinedConfig:
    splits = {
        split.name if (split := find_split(challenge, name)) else name: weight
        for name, weight in combined.splits.items()
    }
    if len(splits) < len(combined.splits):
        raise InvalidField("combined.splits", "it names one split twice")
    return combined.model_copy(update={"splits": splits})


def add_split(context: OrganizerContext, name: str, truth: Truth, settings: SplitSettings) -> Split:
    """The truth must be in the blob store."""
    require_split_name(name)
    split = Split(
        name=name,
        position=max((split.position + 1 for split in context.challenge.splits), default=0),
        settings=settings,
        truth=truth_version(context.session, context.site.blobs, truth),
        metric_revision=track_named(truth.track).metric_revision,
    )
    context.challenge.splits.append(split)
    context.session.flush()
    _require_fit(context, split)
    words = f"ground truth {truth.hash[:12]}", changes_in_words(SplitSettings(), settings)
    context.record("added a split", "; ".join(filter(None, words)), split=split)
    return split


def require_split_name(name: str) -> None:
    if name.lower() == COMBINED:
        raise Invalid(f'The name "{COMBINED}" is reserved for the combined leaderboard.', field="name")
    if not re.fullmatch(SLUG_PATTERN, name):
        raise Invalid(f"The split's name is not valid: {SLUG_RULE}.", field="name")


def edit_split(context: OrganizerContext, split: Split, changes: Mapping[str, Any]) -> None:
    old = split.settings
    if changes.get("quota") and not changes.get("no_quota"):
        changes = {**changes, "no_quota": False}
    elif changes.get("no_quota"):
        changes = {"quota": None, **changes}
    new = old.model_copy(update=changes)
    words = changes_in_words(old, new)
    if split.finalized_at and (fixed := [k for k in _FIXED_WHEN_FINAL if getattr(new, k) != getattr(old, k)]):
        raise Conflict(f'The ranking of "{split.name}" is final, so its {fixed[0]} cannot change.')
    if split.finalized_at and old.closed != new.closed == new.open_benchmark:
        how = (
            "close its running benchmark, turn off"
            if new.closed
            else "reopen it as a running benchmark, turn on"
        )
        raise Conflict(f'The ranking of "{split.name}" is final. To {how} open_benchmark.')
    if (new.ranking_config(), new.reported) != (old.ranking_config(), old.reported):
        require_installed(split.track)  # Only the track knows its metrics.
    if words:
        split.settings = new
        if new.closed != old.closed and not split.finalized_at:
            split.closed_at = utc_now() if new.closed else None
        _require_fit(context, split)
        if new.require_report > old.require_report or new.require_code > old.require_code:
            ask_for_links(context.site.settings, context.session, split)
        if new.show_images and not old.show_images:
            queue_redrawing(context.session, split)
        if (new.closes_at, new.grace_minutes) != (old.closes_at, old.grace_minutes):
            words += f"; late submissions: {late}" if (late := count_late(context.session, split)) else ""
        context.record("edited a split", words, split=split)


def replace_truth(context: OrganizerContext, split: Split, truth: Truth, may_rescore: bool) -> None:
    """The truth must be in the blob store. Giving the present one again ends any rescoring."""
    if truth.hash == (split.next_truth or split.truth).hash:
        return
    if truth.hash == split.truth.hash:
        if not may_rescore:
            raise Conflict(
                f'The split "{split.name}" is moving to other ground truth. To stop that, add --rescore.'
            )
        rescoring.abandon(context.session, split)
        context.record("kept the old ground truth", split=split)
        return
    if split.finalized_at:
        raise Conflict(f'The ranking of "{split.name}" is final, so its ground truth cannot change.')
    if has_submissions(context, split, IS_LIVE):
        if truth.track != split.track.name:
            raise Conflict(
                f'The split "{split.name}" has submissions to another track than this ground truth\'s.'
            )
        if not may_rescore:
            raise Conflict(
                f'The split "{split.name}" has submissions. To rescore them with other ground truth, '
                "add --rescore."
            )
    context.record("replaced the ground truth", f"{split.truth.hash[:12]} → {truth.hash[:12]}", split=split)
    rescoring.start(
        context.site.settings,
        context.session,
        split,
        truth_version(context.session, context.site.blobs, truth),
    )


def give_images(context: OrganizerContext, split: Split, images_hash: str | None) -> None:
    """They must be in the blob store. None leaves the split those that it has."""
    if images_hash and images_hash != split.images_hash:
        advisory_lock(context.session, "truths")
        if not are_stored(context.site.blobs, images_hash):
            raise Conflict("A clean-up has just removed an old copy of these images. Send them again.")
        split.images_hash = images_hash
        queue_redrawing(context.session, split)
        context.record("gave a split images", split=split)


def has_submissions(context: OrganizerContext, split: Split, condition: sa.ColumnElement[bool]) -> bool:
    return bool(
        context.session.scalar(sa.select(sa.exists().where(Submission.split_id == split.id, condition)))
    )


def _require_fit(context: OrganizerContext, split: Split) -> None:
    settings, where, limit = split.settings, f"splits.{split.name}", context.site.settings.max_upload_size
    if settings.opens_at and settings.closes_at and settings.closes_at <= settings.opens_at:
        raise InvalidField(f"{where}.closes_at", "it must be after `opens_at`")
    if settings.quota and settings.no_quota:
        raise InvalidField(f"{where}.no_quota", "give `quota` or `no_quota`, not both")
    if settings.share_truth and not split.labels_public:
        raise InvalidField(f"{where}.share_truth", "only public ground truth can be offered for download")
    if (settings.max_upload_size or 0) > limit:
        raise InvalidField(
            f"{where}.max_upload_size", f"this site's host allows up to {readable_size(limit)}"
        )
