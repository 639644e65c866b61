"""Gives a split its private part, keeps that in step with the ground truth, and shows it to organizers."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from roadboard.errors import InvalidLabels
from roadboard_server.challenges.config import PrivatePart
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.private_parts import divide, inherited_sides, listed_units, part_of
from roadboard_server.challenges.truth_store import fetch_manifest, fetch_truth
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.faults import InvalidField
from roadboard_server.jobs.models import JobState
from roadboard_server.organizing.challenges import has_submissions
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.submissions.evaluations import restart_waiting
from roadboard_server.submissions.models import Evaluation, Outcome, Submission
from roadboard_server.submissions.private_scores import PRIVATE, with_private


@dataclass(frozen=True)
class PrivateScore:
    submission_id: str
    team: str | None
    """Null for a baseline."""
    method: str | None
    public_score: float | None
    private_score: float | None
    """Both are by the ranking metric."""
    state: JobState
    """Of the job that scores the private part."""


@dataclass(frozen=True)
class PartOverview:
    is_fixed: bool
    """A submission is scored, so the split can no longer gain, lose or change a private part."""
    private_share: float | None
    """Null unless the choice was random."""
    private: list[str]
    public: list[str]
    """The sequences of each part, or its images if they are stills. Both are empty without a private part."""
    scores: list[PrivateScore]
    """The best private score is first."""


def is_fixed(context: OrganizerContext, split: Split) -> bool:
    return bool(split.finalized_at) or has_submissions(context, split, Submission.outcome == Outcome.SCORED)


def choose(context: OrganizerContext, split: Split, lines: Sequence[str] | None, share: float | None) -> None:
    """`lines` are those of a `--frames` file. With neither, it has no private part. It is safe to repeat."""
    old, listed = split.private_part, list(lines) if lines and "".join(lines).strip() else None
    if listed and share:
        raise InvalidField(f"splits.{split.name}.private", "give `private` or `private_share`, not both")
    if (listed, share) == ((old.listed, old.share) if old else (None, None)):
        return
    secret = old.secret if old else secrets.token_hex(32)
    new = PrivatePart(listed=listed, share=share, secret=secret) if listed or share else None
    if not is_fixed(context, split):
        _store(context, split, new and _divided(context, split, new, {}))
        return
    if old and new and listed:  # The same part in other words, or with sequences that a correction adds.
        truth = fetch_manifest(context.site.blobs, split.next_truth or split.truth)
        with _as_invalid(split):
            private, known = listed_units(truth, listed), _known_sides(context, split, old, may_guess=False)
        if all((unit in private) == side for unit, side in known.items()):
            _store(
                context,
                split,
                _divided(context, split, new, old.is_private | known | dict.fromkeys(private, True)),
            )
            return
    raise Conflict(
        f'The split "{split.name}" has scored submissions, so '
        + ("its private part is fixed." if old else "it is too late to give it a private part.")
    )


def follow_truth(context: OrganizerContext, split: Split) -> None:
    """Call it after any change to the split's settings or ground truth."""
    if (part := split.private_part) is None:
        return
    if split.labels_public and not split.finalized_at:
        raise Conflict(
            f'The split "{split.name}" cannot have both a private part and public ground truth '
            "until its ranking is final."
        )
    if part.truth_hash != (split.next_truth or split.truth).hash:
        known = {}
        if is_fixed(context, split):
            known = part.is_private | _known_sides(context, split, part, may_guess=True)
        _store(context, split, _divided(context, split, part, known))


def overview_of(context: OrganizerContext, split: Split) -> PartOverview:
    if (part := split.private_part) is None:
        return PartOverview(is_fixed(context, split), None, [], [], [])
    require_installed(split.track)
    truth, ranking = fetch_manifest(context.site.blobs, split.next_truth or split.truth), split.live_ranking
    found = with_private(Submission.split_id == split.id).options(joinedload(PRIVATE.job))
    pairs = context.session.execute(found.order_by(Submission.arrival)).all()

    def score(evaluation: Evaluation) -> float | None:
        return ranking.scores(evaluation.metrics)[ranking.metric.name] if evaluation.metrics else None

    scores = [
        PrivateScore(
            of.id, of.team.name if of.team else None, of.method, score(public), score(own), own.job.state
        )
        for public, own in pairs
        for of in [public.submission]
    ]
    order = ranking.ranks([{ranking.metric.name: each.private_score} for each in scores])
    return PartOverview(
        is_fixed(context, split),
        part.share,
        part_of(truth, part, private=True),
        part_of(truth, part, private=False),
        [scores[n] for n, _ in order],
    )


def _known_sides(
    context: OrganizerContext, split: Split, part: PrivatePart, *, may_guess: bool
) -> dict[str, bool]:
    last = context.session.scalars(sa.select(TruthVersion).where(TruthVersion.hash == part.truth_hash)).one()
    old, new = (fetch_manifest(context.site.blobs, each) for each in (last, split.next_truth or split.truth))
    with _as_invalid(split):
        return inherited_sides(old, new, part.is_private, may_guess=may_guess)


def _divided(
    context: OrganizerContext, split: Split, part: PrivatePart, known: dict[str, bool]
) -> PrivatePart:
    require_installed(split.track)
    truth = fetch_truth(context.site.blobs, split.next_truth or split.truth)
    with _as_invalid(split):
        sides = known | divide(truth, part, known)
    return part.model_copy(update={"is_private": sides, "truth_hash": truth.hash})


def _store(context: OrganizerContext, split: Split, part: PrivatePart | None) -> None:
    before = split.private_part.is_private if split.private_part else {}
    split.private_part, split.has_private_part = part, part is not None
    sides = part.is_private if part else {}
    if sides == before:
        return
    if not is_fixed(context, split):  # A worker may be scoring one of them on the old part.
        restart_waiting(context.session, split)
    if part:
        context.record("set a private part", f"{sum(sides.values()):,} of {len(sides):,}", split=split)
    else:
        context.record("removed a private part", split=split)


@contextmanager
def _as_invalid(split: Split) -> Iterator[None]:
    try:
        yield
    except InvalidLabels as error:
        raise Invalid(
            f'The private part of "{split.name}" cannot be made. {error}', field="private"
        ) from None
