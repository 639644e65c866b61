"""Where a submission stands. It is read from the public's board, so it tells nothing that is hidden."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.leaderboards.cache import replacing_row
from roadboard_server.submissions.models import Listing


@dataclass(frozen=True)
class Replacement:
    submission_id: str
    method: str
    submitted_at: datetime
    since: datetime
    """When it took this one's place, or kept this one from getting it."""


def replacement_of(session: Session, split: Split, submission_id: str) -> Replacement | None:
    if (row := replacing_row(session, split, submission_id)) is None:
        return None
    other = row.entry.submission_id
    since = max(_in_its_place_since(session, split, each) for each in (submission_id, other))
    return Replacement(other, row.entry.method, row.submitted_at, since)


def _in_its_place_since(session: Session, split: Split, submission_id: str) -> datetime:
    """Without a break, under its present method name, and as named or anonymous as it is."""
    is_public = Listing.since <= split.frozen_at if split.frozen_at else sa.true()
    own = sa.select(Listing).where(Listing.submission_id == submission_id, is_public)
    first, *earlier = session.scalars(own.order_by(Listing.id.desc()))
    for listing in earlier:
        is_alike = listing.method == first.method and (listing.team_name is None) == (first.team_name is None)
        if not is_alike or listing.until != first.since:
            break
        first = listing
    return first.since
