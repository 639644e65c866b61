"""Makes the site agree with a challenge file.

A key that the file has is set, and one that it has lost since last time goes back to its default. What it
never had is left alone, so that applying it again does not undo what was set on the pages.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import true

from roadboard.dataset.truth import Truth
from roadboard_server.challenges.audit import Machine
from roadboard_server.challenges.config import (
    ChallengeConfig,
    ChallengeSettings,
    SplitSettings,
    given_values,
    read_config,
)
from roadboard_server.challenges.images import store_images
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import organizers_of
from roadboard_server.challenges.queries import (
    all_challenges,
    find_challenge,
    find_split,
    get_challenge,
    lock_challenge,
)
from roadboard_server.challenges.truths import store_truth
from roadboard_server.organizing import editing, hidden_labels, people
from roadboard_server.organizing.desk import Desk
from roadboard_server.refusals import Conflict, Invalid
from roadboard_server.site import Site
from roadboard_server.submissions.candidates import count_late


@dataclass(frozen=True)
class Applied:
    challenge: Challenge
    organizers: list[str]
    created: bool
    notes: list[str]


def apply_challenge(
    site: Site,
    path: Path,
    *,
    may_rescore: bool = False,
    may_reveal: bool = False,
    is_minor_edit: bool = False,
) -> Applied:
    """All or nothing, and safe to repeat."""
    config = read_config(path)
    truths = {
        name: Truth(path.parent / os.path.expanduser(split.truth))  # noqa: PTH111  Path's own may raise.
        for name, split in config.splits.items()
    }
    for truth in truths.values():
        store_truth(site.blobs, truth)
    images = {name: store_images(site.blobs, truth) for name, truth in truths.items()}

    with site.db.write(is_slow=True) as session:
        lock_challenge(session, config.slug)
        given = given_values(config, ChallengeSettings)
        existing = find_challenge(session, config.slug)
        required_before = existing.required_rules_version if existing else 1
        if existing:
            desk = Desk(site, session, Machine.HOST, existing)
            desk.hold_frozen_views()
        else:
            settings = ChallengeSettings().model_copy(update=given)
            desk = editing.create_challenge(site, session, Machine.HOST, config.slug, settings)
        earlier = list(desk.challenge.splits)
        notes = _apply_splits(desk, config, truths, may_rescore)
        editing.edit_challenge(desk, _lost(desk.challenge, ChallengeSettings()) | given, is_minor_edit)
        desk.challenge.file_keys = list(given)
        notes += _drop_splits(desk, config, earlier)
        if not existing:
            _require_no_copy(desk)
        for name, images_hash in images.items():
            editing.give_images(desk, desk.split(name), images_hash)
        editing.require_consistent(desk, may_reveal)
        notes += [note for split in desk.challenge.splits for note in hidden_labels.remarks_on(desk, split)]
        if config.organizers:
            people.set_organizers(desk, config.organizers)
        people.give_orphans_to_first_organizer(site, session)
    with site.db.read() as session:
        challenge = get_challenge(session, config.slug)
        organizers = [user.email for user in organizers_of(session, challenge)]
        notes += [
            f"Entries to {split.name} that came after its closing, and do not count: {late:,}."
            for split in challenge.splits
            if not split.finalized_at and (late := count_late(session, split))
        ]
        if challenge.required_rules_version > required_before:
            notes.append(
                "The rules have changed. A team can submit again once its members have accepted them."
            )
        return Applied(challenge, organizers, not existing, notes)


def _apply_splits(
    desk: Desk, config: ChallengeConfig, truths: dict[str, Truth], may_rescore: bool
) -> list[str]:
    notes = []
    applied: dict[Split, str] = {}
    for position, (name, split_config) in enumerate(config.splits.items()):
        given, truth = given_values(split_config, SplitSettings), truths[name]
        split = find_split(desk.challenge, name)
        if split in applied:
            raise Invalid(
                f"splits.{name} and splits.{applied[split]} are one name, since case does not count."
            )
        if split is None:
            split = editing.add_split(desk, name, truth, SplitSettings().model_copy(update=given))
        else:
            if truth.hash == split.file_truth_hash != (split.next_truth or split.truth).hash:
                notes.append(
                    f"{name} keeps the truth that replaced the file's. To go back, use `admin rescore`."
                )
            else:
                editing.replace_truth(desk, split, truth, may_rescore)
            editing.edit_split(desk, split, _lost(split, SplitSettings()) | given)
        split.position, split.file_keys, split.file_truth_hash = position, list(given), truth.hash
        applied[split] = name
    return notes


def _drop_splits(desk: Desk, config: ChallengeConfig, earlier: list[Split]) -> list[str]:
    """Closes or deletes those that the file has lost. `earlier` are all that there were before."""
    notes, in_file = [], [desk.split(name) for name in config.splits]
    others = [split for split in earlier if split not in in_file]
    for position, split in enumerate(others, start=len(in_file)):
        split.position = position
        if split.file_keys is None:
            continue
        if editing.has_submissions(desk, split, true()):
            _require_no_renaming(desk, split, [each for each in in_file if each not in earlier])
            editing.edit_split(desk, split, {"closed": True})
            split.file_keys = sorted({*split.file_keys, "closed"})
        else:
            editing.delete_split(desk, split)
            notes.append(f"{split.name} is deleted, since it is not in the file and has no submissions.")
    return notes


def _require_no_renaming(desk: Desk, dropped: Split, added: list[Split]) -> None:
    for split in added:
        if hidden_labels.share_hidden_labels(desk, split, dropped):
            raise Conflict(
                f'The new split "{split.name}" has the hidden labels of "{dropped.name}", which is not in '
                "the file, so every team would get fresh slots on them. A split with submissions cannot "
                "be renamed. To have both, name both in the file."
            )


def _require_no_copy(desk: Desk) -> None:
    """A mistyped slug makes a new challenge."""
    twins = [each for each in all_challenges(desk.session) if each.title == desk.challenge.title]
    for old in (split for twin in twins if twin is not desk.challenge for split in twin.splits):
        is_shared = any(hidden_labels.share_hidden_labels(desk, new, old) for new in desk.challenge.splits)
        if is_shared and editing.has_submissions(desk, old, true()):
            raise Conflict(
                f'The new challenge "{desk.challenge.slug}" has the title and the hidden labels of '
                f'"{old.challenge.slug}", so every team would get fresh slots on them. Correct the slug or, '
                "to have both challenges, give the new one another title."
            )


def _lost(owner: Challenge | Split, defaults: BaseModel) -> dict[str, Any]:
    return {key: getattr(defaults, key) for key in owner.file_keys or ()}
