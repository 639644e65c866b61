"""The transactions in which organizers change a challenge. None commits a setup that is unsound or leaks."""

from collections.abc import Iterator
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
from roadboard_server.errors import Invalid
from roadboard_server.organizing.challenges import create_challenge
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.label_guard import record_label_uses
from roadboard_server.site import Site
from roadboard_server.teams.label_access import mark_teams

_SPLIT_SETUP = ("settings", "truth", "next_truth")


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
        if if_missing and not find_challenge(session, slug):
            context = create_challenge(site, session, actor, slug, if_missing)
        else:
            context = OrganizerContext(site, session, actor, get_challenge(session, slug))
        with _checked(context, may_reveal):
            yield context


@contextmanager
def new_challenge(
    site: Site, actor: Actor, slug: str, settings: ChallengeSettings
) -> Iterator[OrganizerContext]:
    """As `organizer_write`, for a slug that must be free."""
    with site.db.write(is_slow=True) as session:
        context = create_challenge(site, session, actor, slug, settings)
        with _checked(context, may_reveal=False):
            yield context


@contextmanager
def _checked(context: OrganizerContext, may_reveal: bool) -> Iterator[None]:
    session = context.session
    for split in context.challenge.splits:
        hold_frozen_view(split, database_time(session))
    yield
    if any((changed(session, Challenge, "settings"), changed(session, Split, *_SPLIT_SETUP))):
        _require_consistent(context, may_reveal)


def _require_consistent(context: OrganizerContext, may_reveal: bool) -> None:
    """What concerns tracks, or several splits."""
    tracks, undefined = {split.name: split.track for split in context.challenge.splits}, {}
    for split in context.challenge.splits:
        undefined[split.name] = (split.next_truth or split.truth).undefined_metrics
        if isinstance(split.track, MissingTrack):
            continue  # Its ranking cannot be edited, and must not hold up the other splits.
        ranking = replace(split.live_ranking, undefined=tuple(undefined[split.name]))
        ranking.validate(f"splits.{split.name}")
        for table in split.settings.reported:
            ranking.validate_reported(f"splits.{split.name}.reported", table)
    if combined := context.challenge.settings.combined:
        require_known("combined.splits", list(combined.splits), list(tracks))
        track, *others = {tracks[name] for name in combined.splits}
        if others:
            raise Invalid("combined.splits: they must be of one track.")
        lacking = tuple(metric for name in combined.splits for metric in undefined[name])
        if not isinstance(track, MissingTrack):
            Ranking(track, **combined.ranking_config(), undefined=lacking).validate(COMBINED)
    require_no_leak(context.session, context.site.blobs, context.challenge)
    record_label_uses(context, may_reveal)
    mark_teams(context.site.settings, context.session, context.challenge)
