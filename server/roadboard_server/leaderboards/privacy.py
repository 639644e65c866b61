"""The queries behind every view of results: what anyone may see, and what an insider may.

An insider is a member of the submission's team, or an organizer of its challenge.
"""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager, joinedload

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.organizers import organized_ids, organizes
from roadboard_server.challenges.read_only import keep_if_archived
from roadboard_server.challenges.visibility import may_see
from roadboard_server.errors import NotFound
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.models import Evaluation, Listing, Submission
from roadboard_server.submissions.unranked_teams import unranked_team_ids
from roadboard_server.teams.models import Membership


def listed_at(moment: datetime | sa.SQLColumnExpression[datetime | None] | None) -> sa.ColumnElement[bool]:
    """None is now, whatever is frozen."""
    if moment is None:
        return Listing.until.is_(None)
    return sa.and_(Listing.since <= moment, sa.or_(Listing.until.is_(None), Listing.until > moment))


def public_listings() -> sa.Select[Listing]:
    """The listings of now or, where a board is frozen, of that moment."""
    return (
        sa.select(Listing)
        .join(Split, Split.id == Listing.split_id)
        .join(Listing.evaluation)
        .join(Evaluation.submission)
        .where(sa.or_(sa.and_(Split.frozen_at.is_(None), listed_at(None)), listed_at(Split.frozen_at)))
        .options(contains_eager(Listing.evaluation).contains_eager(Evaluation.submission))
    )


def is_own(viewer: User) -> sa.ColumnElement[bool]:
    return Submission.team_id.in_(sa.select(Membership.team_id).where(Membership.user_id == viewer.id))


def inside_results(viewer: User) -> sa.Select[Evaluation]:
    """The current evaluation of each submission to which the viewer is an insider."""
    organized = sa.select(Split.id).where(Split.challenge_id.in_(organized_ids(viewer)))
    is_inside = sa.or_(is_own(viewer), Submission.split_id.in_(organized))
    return CURRENT.where(is_inside).options(joinedload(Evaluation.job, innerjoin=True))


@dataclass(frozen=True)
class ResultAccess:
    """One result, as far as one viewer may see it."""

    evaluation: Evaluation
    listing: Listing | None
    """None for an insider."""
    is_organizer: bool

    @property
    def split(self) -> Split:
        return self.evaluation.submission.split

    @property
    def has_labels(self) -> bool:
        """Pictures, curves and figures per sequence or camera could all reveal them."""
        # A frozen board may still show an earlier truth, whose frames could be in a hidden split by now.
        return self.is_organizer or (
            self.split.labels_public and self.evaluation.truth_id == self.split.truth_id
        )

    @property
    def images_hash(self) -> str | None:
        """Of the camera images that its pictures may show. Their licence often forbids passing them on."""
        may_see = self.is_organizer or (self.has_labels and self.split.settings.show_images)
        return self.split.images_hash if may_see else None

    @property
    def has_classes(self) -> bool:
        return self.has_labels or self.split.settings.show_classes


def result_access(session: Session, submission_id: str, viewer: User | None) -> ResultAccess:
    access = _access(session, submission_id, viewer)
    if access and may_see(session, access.split.challenge):
        keep_if_archived(session, access.split.challenge)
        return access
    raise NotFound("There is no such submission, or you may not see it.")


def _access(session: Session, submission_id: str, viewer: User | None) -> ResultAccess | None:
    is_it = Submission.id == submission_id
    if viewer and (evaluation := session.scalar(inside_results(viewer).where(is_it))):
        return ResultAccess(
            evaluation, None, organizes(session, viewer, evaluation.submission.split.challenge)
        )
    if (listing := session.scalar(public_listings().where(is_it))) and not _would_be_traced(session, listing):
        return ResultAccess(listing.evaluation, listing, is_organizer=False)
    return None


def _would_be_traced(session: Session, listing: Listing) -> bool:
    """Few teams are marked as unranked, so the mark on an anonymous entry would name its team."""
    submission = listing.evaluation.submission
    split = submission.split
    return listing.team_name is None and submission.team_id in unranked_team_ids(
        session, split, split.frozen_at
    )


def may_download_truth(split: Split, is_organizer: bool) -> bool:
    return is_organizer or (split.labels_public and split.settings.share_truth)
