"""Gives a split its truth from a folder or an archive, and steers the rescoring that follows."""

import enum
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from roadboard.dataset.truth_archive import unpack_truth
from roadboard.errors import RoadboardError
from roadboard.tracks.registry import track_named
from roadboard_server.challenges.audit import Actor
from roadboard_server.challenges.config import AS_UPLOADED
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import find_split
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.organizing import challenges, private_parts
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.organizing.stored_truths import storing
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.site import Site
from roadboard_server.submissions import rescoring


class RescoreAction(enum.StrEnum):
    RETRY = "retry"
    SKIP_FAILED = "skip-failed"
    ABANDON = "abandon"


def set_truth(
    site: Site,
    actor: Actor,
    slug: str,
    name: str,
    source: Path,
    *,
    must_be_new: bool = False,
    may_reveal: bool = False,
    private_share: float | None = None,
    first: Sequence[RescoreAction] = (),
) -> None:
    """A split that does not exist is made, hidden and closed. `first` steers a rescoring under way.

    There is no way to name a truth by its hash, which anyone can read on a receipt.
    """
    with storing(site) as store:
        with TemporaryDirectory(prefix="roadboard-truth-") as folder:
            try:
                truth = unpack_truth(source, Path(folder), site.settings.max_upload_size)
                track_named(truth.track)
                images_hash = store(truth)
            except RoadboardError as error:
                raise Invalid(str(error).replace(folder, "the upload")) from None
        with organizer_write(site, actor, slug, may_reveal=may_reveal) as context:
            for how in first:
                steer_rescoring(context, context.split(name), how)
            if split := find_split(context.challenge, name):
                if must_be_new:
                    raise Conflict(f'There is already a split "{split.name}".', field="name")
                challenges.replace_truth(context, split, truth, may_rescore=True)
            else:
                challenges.add_split(context, name, truth, AS_UPLOADED)
            if private_share:
                private_parts.choose(context, context.split(name), None, private_share)
            challenges.give_images(context, context.split(name), images_hash)


def steer_rescoring(context: OrganizerContext, split: Split, how: RescoreAction) -> None:
    require_installed(split.track)
    is_second_try = (
        how is RescoreAction.RETRY
        and not split.is_settled
        and rescoring.count_given_up(context.session, split)
    )
    if split.next_truth is None and is_second_try:
        rescoring.start(context.site.settings, context.session, split, split.truth)
    elif split.next_truth is None:
        raise Conflict("This split is not being rescored.")
    context.record("steered a rescoring", how.replace("-", " "), split=split)
    match how:
        case RescoreAction.RETRY:
            rescoring.retry_failed(context.session, split)
        case RescoreAction.SKIP_FAILED:
            rescoring.give_up_on_failed(context.site.settings, context.session, split)
        case RescoreAction.ABANDON if rescoring.is_for_new_metrics(split):
            raise Conflict(
                "This release corrects the track's metrics, so this rescoring cannot be called off."
            )
        case RescoreAction.ABANDON:
            rescoring.abandon(context.session, split)
