"""The queries behind every view of results: what anyone may see, and what an insider may.

An insider is a member of the submission's team, or an organizer of its challenge.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager, joinedload

from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.organizers import organized_ids, organizes
from roadboard_server.errors import NotFound
from roadboard_server.leaderboards.entries import BoardRow
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.models import Evaluation, FinalEntry, Listing, Submission
from roadboard_server.submissions.unranked_teams import SAW_LABELS, unranked_team_ids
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


def final_listing_ids(session: Session, split: Split) -> set[int]:
    finals = sa.select(Listing.id).join(FinalEntry, FinalEntry.submission_id == Listing.submission_id)
    return set(session.scalars(finals.where(FinalEntry.split_id == split.id, listed_at(None))))


@dataclass(frozen=True)
class BoardView:
    """A board as it was at `moment`, less what has been hidden by `present`. None is now."""

    split: Split
    moment: datetime | None
    present: datetime | None

    @classmethod
    def of(cls, split: Split, as_of: datetime | None = None, live: bool = False) -> "BoardView":
        """For the public, time stops at a freeze."""
        present = None if live else split.frozen_at
        return cls(split, min(filter(None, (as_of, present)), default=None), present)

    def last_change(self, session: Session) -> datetime | None:
        moment = self.moment
        last_end = Listing.until if moment is None else sa.case((Listing.until <= moment, Listing.until))
        changes = sa.select(sa.func.max(Listing.since), sa.func.max(last_end)).where(self._is_so_far())
        return max(filter(None, session.execute(changes).one()), default=None)

    def attempts(self, session: Session) -> dict[int | None, int]:
        """By team. Counting private or anonymous entries would give them away."""
        masked = sa.select(Listing.submission_id).where(
            Listing.split_id == self.split.id, listed_at(self.present), Listing.team_name.is_(None)
        )
        is_named = Listing.team_name.is_not(None) & Listing.submission_id.not_in(masked.correlate(None))
        counts = sa.select(Submission.team_id, sa.func.count(Listing.submission_id.distinct()))
        counts = counts.select_from(Listing).join(Submission).where(self._is_so_far(), is_named)
        return dict(session.execute(counts.group_by(Submission.team_id)).all())

    def rows(
        self, session: Session, load: Callable[[set[int]], Mapping[int, BoardRow]]
    ) -> tuple[list[BoardRow], list[BoardRow]]:
        """The latest of each method, and those that they have replaced. `load` reads listings by id."""
        flags = listed_at(self.moment), listed_at(self.present)
        query = sa.select(Listing.id, flags[0].label("then"), flags[1].label("now"))
        listings = session.execute(query.where(Listing.split_id == self.split.id, sa.or_(*flags))).all()
        loaded = load({listing_id for listing_id, _, _ in listings})
        still_listed = {loaded[id_].entry.submission_id: loaded[id_] for id_, _, now in listings if now}
        unranked = unranked_team_ids(session, self.split, self.present)
        latest, visible = {}, []
        for row in sorted((loaded[id_] for id_, then, _ in listings if then), key=lambda row: row.arrival):
            present = still_listed.get(row.entry.submission_id)
            # First, since what is anonymous now could be traced by what it replaces under its old name.
            if present and present is not row:
                row = row.less_what_is_hidden(present)
            if is_marked := row.team_id in unranked:
                row = row.unranked(SAW_LABELS)
            latest[row.place] = row
            if present and not (is_marked and row.entry.team is None):  # The mark would name its team.
                visible.append(row)
        shown = [row for row in visible if latest[row.place] is row]
        return shown, [row for row in visible if latest[row.place] is not row]

    def _is_so_far(self) -> sa.ColumnElement[bool]:
        in_split = Listing.split_id == self.split.id
        return in_split if self.moment is None else in_split & (Listing.since <= self.moment)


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
    is_it = Submission.id == submission_id
    if viewer and (evaluation := session.scalar(inside_results(viewer).where(is_it))):
        return ResultAccess(
            evaluation, None, organizes(session, viewer, evaluation.submission.split.challenge)
        )
    if (listing := session.scalar(public_listings().where(is_it))) and not _would_be_traced(session, listing):
        return ResultAccess(listing.evaluation, listing, is_organizer=False)
    raise NotFound("There is no such submission, or you may not see it.")


def _would_be_traced(session: Session, listing: Listing) -> bool:
    """Few teams are marked as unranked, so the mark on an anonymous entry would name its team."""
    submission = listing.evaluation.submission
    split = submission.split
    return listing.team_name is None and submission.team_id in unranked_team_ids(
        session, split, split.frozen_at
    )


def may_download_truth(split: Split, is_organizer: bool) -> bool:
    return is_organizer or (split.labels_public and split.settings.share_truth)
