"""The transactions in which organizers change a challenge.

None commits a setup that is unsound or leaks, and each announces what it changes for the teams.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from roadboard_server.challenges.audit import Actor
from roadboard_server.challenges.config import (
    COMBINED,
    ChallengeSettings,
)
from roadboard_server.challenges.missing_tracks import MissingTrack
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.queries import find_challenge, get_challenge, lock_challenge
from roadboard_server.challenges.ranking import Ranking, require_known
from roadboard_server.challenges.schedule import hold_frozen_view
from roadboard_server.challenges.truth_store import require_no_leak
from roadboard_server.database import changed, database_time
from roadboard_server.faults import InvalidField
from roadboard_server.organizing.challenges import create_challenge
from roadboard_server.organizing.changed_terms import announce_changes, terms_of
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.label_guard import record_label_uses
from roadboard_server.organizing.private_parts import follow_truth
from roadboard_server.site import Site
from roadboard_server.teams.label_access import mark_teams

_SPLIT_SETUP = ("settings", "truth", "next_truth", "private_part")


@contextmanager
def organizer_write(
    site: Site,
    actor: Actor,
    slug: str,
    *,
    may_reveal: bool = False,
    if_missing: ChallengeSettings | None = None,
) -> Iterator[OrganizerContext]:
    """One transaction, which takes turns with all other changes to the challenge.

    With `may_reveal`, hidden labels may become public. With `if_missing`, it creates a missing challenge.
    """
    with site.db.write(is_slow=True) as session:
        lock_challenge(session, slug)
        is_new = not find_challenge(session, slug)
        if if_missing and is_new:
            context = create_challenge(site, session, actor, slug, if_missing)
        else:
            context = OrganizerContext(site, session, actor, get_challenge(session, slug))
        with _checked(context, may_reveal, is_new=is_new):
            yield context


@contextmanager
def new_challenge(
    site: Site, actor: Actor, slug: str, settings: ChallengeSettings
) -> Iterator[OrganizerContext]:
    """As `organizer_write`, for a slug that must be free."""
    with site.db.write(is_slow=True) as session:
        context = create_challenge(site, session, actor, slug, settings)
        with _checked(context, may_reveal=False, is_new=True):
            yield context


@contextmanager
def _checked(context: OrganizerContext, may_reveal: bool, *, is_new: bool) -> Iterator[None]:
    session = context.session
    for split in context.challenge.splits:
        hold_frozen_view(split, database_time(session))
    setups_before = {} if is_new else _ranking_setups(context.challenge)
    terms_before = None if is_new else terms_of(context)
    yield
    if context.challenge not in session:  # It is deleted.
        return
    if any((changed(session, Challenge, "settings"), changed(session, Split, *_SPLIT_SETUP))):
        setups = _ranking_setups(context.challenge)
        _require_sound_rankings(context.challenge, {n for n in setups if setups[n] != setups_before.get(n)})
        for split in context.challenge.splits:
            follow_truth(context, split)
        require_no_leak(session, context.site.blobs, context.challenge)
        record_label_uses(context, may_reveal)
        mark_teams(context.site.settings, session, context.challenge)
    announce_changes(context, terms_before)


def _ranking_setups(challenge: Challenge) -> dict[str, object]:
    """All that goes into each ranking and table, by its place in a challenge file."""
    truths = {split.name: split.next_truth or split.truth for split in challenge.splits}
    setups: dict[str, object] = {}
    for split in challenge.splits:
        setups[f"splits.{split.name}"] = split.settings.ranking_config(), truths[split.name]
        setups[f"splits.{split.name}.reported"] = split.settings.reported, truths[split.name].track_name
    if combined := challenge.settings.combined:
        setups[COMBINED] = combined, [truths.get(name) for name in combined.splits]
    return setups


def _require_sound_rankings(challenge: Challenge, edited: Collection[str]) -> None:
    """Only the `edited` ones: a new version of a track may spoil several, which are mended one by one."""
    tracks, undefined = {split.name: split.track for split in challenge.splits}, {}
    for split in challenge.splits:
        undefined[split.name] = (split.next_truth or split.truth).undefined_metrics
        if isinstance(split.track, MissingTrack):
            continue  # Its ranking cannot be edited.
        ranking = replace(split.live_ranking, undefined=tuple(undefined[split.name]))
        if (where := f"splits.{split.name}") in edited:
            ranking.validate(where)
        for table in split.settings.reported if f"{where}.reported" in edited else ():
            ranking.validate_reported(f"{where}.reported", table)
    if COMBINED in edited and (combined := challenge.settings.combined):
        require_known("combined.splits", list(combined.splits), list(tracks))
        track, *others = {tracks[name] for name in combined.splits}
        if others:
            raise InvalidField("combined.splits", "it needs splits of one track")
        lacking = tuple(metric for name in combined.splits for metric in undefined[name])
        if not isinstance(track, MissingTrack):
            Ranking(track, **combined.ranking_config(), undefined=lacking).validate(COMBINED)
