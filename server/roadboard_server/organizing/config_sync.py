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

from roadboard.dataset.frames import FrameSelection
from roadboard.dataset.truth import Truth
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.challenges.config import (
    ChallengeConfig,
    ChallengeSettings,
    SplitSettings,
    given_values,
    read_config,
)
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import organizers_of
from roadboard_server.challenges.queries import (
    all_challenges,
    find_split,
)
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.organizing import (
    accounts,
    challenges,
    deletion,
    label_guard,
    life,
    pictures,
    private_parts,
)
from roadboard_server.organizing.context import OrganizerContext, organizer_read
from roadboard_server.organizing.stored_truths import storing
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.site import Site
from roadboard_server.submissions.final_entries import count_late

_PART_KEYS = frozenset({"private", "private_share"})
"""They are no settings, since those are public."""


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
    """All or nothing, and safe to repeat. It publishes a draft, and leaves an archived challenge so."""
    config = read_config(path)
    truths = {name: Truth(_beside(path, split.truth)) for name, split in config.splits.items()}
    lists = {
        name: _private_lines(name, _beside(path, split.private))
        for name, split in config.splits.items()
        if split.private is not None
    }
    given = given_values(config, ChallengeSettings)
    settings = ChallengeSettings().model_copy(update=given)
    cover = _beside(path, config.cover) if config.cover else None
    named_pictures = pictures.read_pictures(cover, [_beside(path, each) for each in config.pictures])
    with storing(site) as store:
        images = {name: store(truth) for name, truth in truths.items()}
        with organizer_write(
            site, SystemActor.HOST, config.slug, may_reveal=may_reveal, if_missing=settings
        ) as context:
            required_before, is_new = context.challenge.required_rules_version, context.is_new
            earlier = list(context.challenge.splits)
            notes = _apply_splits(context, config, truths, lists, may_rescore)
            challenges.edit_challenge(
                context, _lost(context.challenge, ChallengeSettings()) | given, is_minor_edit
            )
            context.challenge.file_keys = list(given)
            pictures.follow_file(context, named_pictures)
            notes += _drop_splits(context, config, earlier)
            if is_new:
                _require_no_copy(context)
            for name, images_hash in images.items():
                challenges.give_images(context, context.split(name), images_hash)
            if config.organizers:
                accounts.set_organizers(context, config.organizers)
            accounts.give_orphans_to_first_organizer(site, context.session)
            if context.challenge.is_draft:
                life.publish(context)
    with organizer_read(site, SystemActor.HOST, config.slug) as context:
        session, challenge = context.session, context.challenge
        notes += [note for split in challenge.splits for note in label_guard.remarks_on(context, split)]
        organizers = [user.email for user in organizers_of(session, challenge)]
        notes += [
            f"Submissions to {split.name} that came after its deadline, and do not count: {late:,}."
            for split in challenge.splits
            if not split.finalized_at and (late := count_late(session, split))
        ]
        if challenge.required_rules_version > required_before:
            notes.append(
                "The rules have changed. A team can submit again once its members have accepted them."
            )
        return Applied(challenge, organizers, is_new, notes)


def _beside(file: Path, path: str) -> Path:
    return file.parent / os.path.expanduser(path)  # noqa: PTH111  Path's own may raise.


def _private_lines(name: str, path: Path) -> list[str]:
    if not path.is_file():
        raise Invalid(f"splits.{name}.private: there is no file {path}.")
    FrameSelection.read(path)  # For its messages, which name the file.
    return path.read_text("utf-8-sig").splitlines()


def _apply_splits(
    context: OrganizerContext,
    config: ChallengeConfig,
    truths: dict[str, Truth],
    lists: dict[str, list[str]],
    may_rescore: bool,
) -> list[str]:
    notes = []
    applied: dict[Split, str] = {}
    for position, (name, split_config) in enumerate(config.splits.items()):
        given, truth = given_values(split_config, SplitSettings), truths[name]
        split = find_split(context.challenge, name)
        if split in applied:
            raise Invalid(
                f"splits.{name} and splits.{applied[split]} are one name, since case does not count."
            )
        if split is None:
            split = challenges.add_split(context, name, truth, SplitSettings().model_copy(update=given))
        else:
            if truth.hash == split.file_truth_hash != (split.next_truth or split.truth).hash:
                notes.append(
                    f"{name} keeps the ground truth that replaced the file's. To go back, "
                    "use `admin rescore`."
                )
            else:
                challenges.replace_truth(context, split, truth, may_rescore)
            challenges.edit_split(context, split, _lost(split, SplitSettings()) | given)
        part_keys = sorted(split_config.model_fields_set & _PART_KEYS)
        if part_keys or _PART_KEYS.intersection(split.file_keys or ()):
            private_parts.choose(context, split, lists.get(name), split_config.private_share)
        split.position, split.file_keys, split.file_truth_hash = position, [*given, *part_keys], truth.hash
        applied[split] = name
    return notes


def _drop_splits(context: OrganizerContext, config: ChallengeConfig, earlier: list[Split]) -> list[str]:
    """Closes or deletes those that the file has lost. `earlier` are all that there were before."""
    notes, in_file = [], [context.split(name) for name in config.splits]
    others = [split for split in earlier if split not in in_file]
    for position, split in enumerate(others, start=len(in_file)):
        split.position = position
        if split.file_keys is None:
            continue
        if challenges.has_submissions(context, split, true()):
            _require_no_renaming(context, split, [each for each in in_file if each not in earlier])
            challenges.edit_split(context, split, {"closed": True, "open_benchmark": False})
            split.file_keys = sorted({*split.file_keys, "closed"})
        else:
            _require_not_combined(context, split)
            split.file_keys = None
            deletion.delete_split(context, split)
            notes.append(f"{split.name} is deleted, since it is not in the file and has no submissions.")
    return notes


def _require_not_combined(context: OrganizerContext, dropped: Split) -> None:
    if (combined := context.challenge.settings.combined) and dropped.name in combined.splits:
        raise Conflict(
            f'The split "{dropped.name}" is part of the combined leaderboard. Take it out of that first.'
        )


def _require_no_renaming(context: OrganizerContext, dropped: Split, added: list[Split]) -> None:
    for split in added:
        if label_guard.share_hidden_labels(context, split, dropped):
            raise Conflict(
                f'The new split "{split.name}" has the hidden ground truth of "{dropped.name}", '
                "which is not in the file, so every team would get a fresh quota on it. "
                "A split with submissions cannot be renamed. To have both, name both in the file."
            )


def _require_no_copy(context: OrganizerContext) -> None:
    """A mistyped slug makes a new challenge."""
    twins = [each for each in all_challenges(context.session) if each.title == context.challenge.title]
    for old in (split for twin in twins if twin is not context.challenge for split in twin.splits):
        is_shared = any(
            label_guard.share_hidden_labels(context, new, old) for new in context.challenge.splits
        )
        if is_shared and challenges.has_submissions(context, old, true()):
            raise Conflict(
                f'The new challenge "{context.challenge.slug}" has the title and the hidden ground truth of '
                f'"{old.challenge.slug}", so every team would get a fresh quota on it. Correct the slug or, '
                "to have both challenges, give the new one another title."
            )


def _lost(owner: Challenge | Split, defaults: BaseModel) -> dict[str, Any]:
    return {key: getattr(defaults, key) for key in owner.file_keys or () if key not in _PART_KEYS}
