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

from roadboard.truth import Truth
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
from roadboard_server.challenges.queries import find_challenge, get_challenge, lock_challenge
from roadboard_server.challenges.truths import store_truth
from roadboard_server.organizing import editing, people
from roadboard_server.organizing.desk import Desk
from roadboard_server.site import Site


@dataclass(frozen=True)
class Applied:
    challenge: Challenge
    organizers: list[str]
    created: bool
    notes: list[str]


def apply_challenge(
    site: Site, path: Path, *, may_rescore: bool = False, is_minor_edit: bool = False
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
            editing.edit_challenge(desk, _lost(existing, ChallengeSettings()) | given, is_minor_edit)
        else:
            settings = ChallengeSettings().model_copy(update=given)
            desk = editing.create_challenge(site, session, Machine.HOST, config.slug, settings)
        desk.challenge.file_keys = list(given)
        notes = _apply_splits(desk, config, truths, may_rescore)
        for name, images_hash in images.items():
            editing.give_images(desk, desk.split(name), images_hash)
        editing.require_consistent(desk)
        if config.organizers:
            people.set_organizers(desk, config.organizers)
        people.give_orphans_to_first_organizer(site, session)
    with site.db.read() as session:
        challenge = get_challenge(session, config.slug)
        organizers = [user.email for user in organizers_of(session, challenge)]
        if challenge.required_rules_version > required_before:
            notes.append(
                "The rules have changed. A team can submit again once its members have accepted them."
            )
        return Applied(challenge, organizers, not existing, notes)


def _apply_splits(
    desk: Desk, config: ChallengeConfig, truths: dict[str, Truth], may_rescore: bool
) -> list[str]:
    notes = []
    others = {split.name: split for split in desk.challenge.splits}
    for position, (name, split_config) in enumerate(config.splits.items()):
        given = given_values(split_config, SplitSettings)
        if split := others.pop(name, None):
            if truths[name].hash == split.file_truth_hash != (split.next_truth or split.truth).hash:
                notes.append(
                    f"{name} keeps the truth that replaced the file's. To go back, use `admin rescore`."
                )
            else:
                editing.replace_truth(desk, split, truths[name], may_rescore)
            editing.edit_split(desk, split, _lost(split, SplitSettings()) | given)
        else:
            split = editing.add_split(desk, name, truths[name], SplitSettings().model_copy(update=given))
        split.position, split.file_keys, split.file_truth_hash = position, list(given), truths[name].hash
    for position, split in enumerate(others.values(), start=len(config.splits)):
        split.position = position
        if split.file_keys is None:
            continue
        if editing.has_submissions(desk, split, true()):
            editing.edit_split(desk, split, {"closed": True})
            split.file_keys = sorted({*split.file_keys, "closed"})
        else:
            editing.delete_split(desk, split)
            notes.append(f"{split.name} is deleted, since it is not in the file and has no submissions.")
    return notes


def _lost(owner: Challenge | Split, defaults: BaseModel) -> dict[str, Any]:
    return {key: getattr(defaults, key) for key in owner.file_keys or ()}
