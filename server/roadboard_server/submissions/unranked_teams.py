"""What it means for a split that a team's member could see its hidden labels."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import LabelUse, Split
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team

SAW_LABELS = "Not ranked: a member of its team could see the hidden ground truth."


def unranked_team_ids(session: Session, split: Split, moment: datetime | None = None) -> set[int]:
    """As of the moment, or of the final ranking. A split that began hidden counts as such for good.

    A later mark counts once the team has submitted to the running benchmark.
    """
    uses = sa.select(LabelUse.is_public).where(
        LabelUse.challenge_id == split.challenge_id, LabelUse.split_name == split.name
    )
    was_hidden = ~uses.order_by(LabelUse.id).limit(1).scalar_subquery() if split.labels_public else sa.true()
    until = min(filter(None, (moment, split.finalized_at)), default=None)
    is_marked = Team.saw_labels_at.is_not(None) if until is None else Team.saw_labels_at <= until
    if split.finalized_at:
        since_final = Submission.split_id == split.id, Submission.submitted_at >= split.finalized_at
        so_far = (Team.saw_labels_at <= moment) & (Submission.submitted_at <= moment) if moment else sa.true()
        has_gone_on = sa.exists().where(Submission.team_id == Team.id, *since_final, so_far)
        is_marked |= Team.saw_labels_at.is_not(None) & has_gone_on
    return set(
        session.scalars(
            sa.select(Team.id).where(Team.challenge_id == split.challenge_id, is_marked, was_hidden)
        )
    )
