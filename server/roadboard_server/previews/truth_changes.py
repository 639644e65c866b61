"""What will come of a rescoring. Workers do that later, so it is told from the frames."""

import enum
import functools
from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.truth_store import fetch_manifest
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.states import SplitState
from roadboard_server.site import Site
from roadboard_server.submissions.models import Evaluation, Outcome, Submission
from roadboard_server.text import counted


class _Fit(enum.IntEnum):
    NO_FILE = 0
    LACKS_FRAMES = 1
    UNKNOWN = 2
    FITS = 3


_LOSSES = {
    _Fit.NO_FILE: "since their files are no longer kept",
    _Fit.LACKS_FRAMES: "since their files lack frames of the new ground truth",
    _Fit.UNKNOWN: "unless their files also fit the frames that are new or resized",
}


def truth_changes(
    site: Site, session: Session, split: Split, before: SplitState, after: SplitState
) -> Iterator[Consequence]:
    if (before.truth_id, before.next_truth_id) == (after.truth_id, after.next_truth_id):
        return
    if split.next_truth is None:
        text = f"The rescoring of {split.name} is called off, and its scores stay."
        if before.truth_id != after.truth_id:
            text = f"The split {split.name} switches to the new ground truth at once."
        yield Consequence(kind=Kind.RESCORING, text=text, split=split.name, is_plain=True)
    if after.truth_id == before.truth_id and split.next_truth in (None, split.truth):
        return
    if split.next_truth is None:
        yield from _losses_at_once(split, before, after)
    else:
        yield from _forecast(site, session, split, split.next_truth)


def _losses_at_once(split: Split, before: SplitState, after: SplitState) -> Iterator[Consequence]:
    """Earlier scorings against that ground truth are used again, so the leaderboard itself tells."""
    was_ranked, is_ranked = (each.lineup and each.lineup.standings.shown.ranked for each in (before, after))
    if was_ranked and not is_ranked and before.next_truth_id != after.truth_id:
        text = f"No submission to {split.name} keeps its rank."
        yield Consequence(kind=Kind.UNFIT, text=text, split=split.name, is_loss=True)


def _forecast(site: Site, session: Session, split: Split, truth: TruthVersion) -> Iterator[Consequence]:
    wanted = set(fetch_manifest(site.blobs, truth).frames)

    @functools.cache
    def lacking(truth_id: int) -> tuple[int, int]:
        """How many frames are new, and how many are new or have another size."""
        frames = fetch_manifest(site.blobs, session.get_one(TruthVersion, truth_id)).frames
        keys = {frame.key for frame in frames}
        return sum(frame.key not in keys for frame in wanted), len(wanted.difference(frames))

    columns = Submission.id, Submission.team_id, Submission.blob_key.is_not(None)
    scorings = sa.select(*columns, Evaluation.truth_id, Evaluation.ignored_frames, Evaluation.resize)
    scorings = scorings.join(Evaluation.submission).order_by(Submission.arrival)
    is_scored = Submission.split_id == split.id, Submission.outcome == Outcome.SCORED
    has_scores = Evaluation.metrics.is_not(None), Evaluation.public_id.is_(None)
    fits: dict[str, _Fit] = {}
    teams = set()
    for id_, team_id, has_file, truth_id, spare, resizes in session.execute(
        scorings.where(*is_scored, *has_scores)
    ):
        new, different = lacking(truth_id)
        if not has_file and truth_id != truth.id:
            fit = _Fit.NO_FILE
        elif new > (spare or 0):
            fit = _Fit.LACKS_FRAMES
        else:
            fit = _Fit.UNKNOWN if (new if resizes else different) else _Fit.FITS
        fits[id_] = max(fit, fits.get(id_, fit))
        teams.add(team_id)
    shared = len(wanted) - lacking(split.truth.id)[0]
    text = (
        f"The new ground truth of {split.name} has {counted(len(wanted), 'frame')}, and shares {shared:,} "
        f"with the present one, which has {split.truth.frame_count:,}. It starts a rescoring of "
        f"{counted(len(fits), 'submission')}, and the leaderboard switches once that is done."
    )
    if site.settings.smtp_url and (mailed := len(teams - {None})):
        text += f" Then mail goes to {counted(mailed, 'team')}."
    yield Consequence(kind=Kind.RESCORING, text=text, split=split.name, submissions=list(fits))
    # A few files with spare frames are no reason to think that wholly other ground truth is meant.
    is_hopeless = max(fits.values(), default=_Fit.FITS) < (_Fit.UNKNOWN if shared else _Fit.FITS)
    if shared == len(wanted):  # Then those that wait for their first scores will fit.
        is_waiting = sa.exists().where(Submission.split_id == split.id, Submission.outcome.is_(None))
        is_hopeless &= not session.scalar(sa.select(is_waiting))
    for fit, words in _LOSSES.items():
        if ids := [id_ for id_, each in fits.items() if each is fit]:
            yield Consequence(
                kind=Kind.UNFIT,
                text=f"{len(ids):,} of {counted(len(fits), 'submission')} will have no rank, {words}.",
                split=split.name,
                submissions=ids,
                is_loss=is_hopeless and fit is not _Fit.UNKNOWN,
            )
