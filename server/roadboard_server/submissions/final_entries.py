"""Each team's one final entry: its choice, or else its latest, as things stood at closing."""

from collections.abc import Callable
from operator import attrgetter

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.final_choices import chosen_at_closing
from roadboard_server.submissions.models import IS_LIVE, Evaluation, Submission
from roadboard_server.submissions.private_periods import was_offered_at_closing
from roadboard_server.submissions.unranked_teams import unranked_team_ids
from roadboard_server.teams.models import Membership, Team
from roadboard_server.times import utc_now


def may_still_choose(split: Split) -> bool:
    return not split.finalized_at and phase_of(split, utc_now()) in (Phase.UPCOMING, Phase.OPEN)


def count_late(session: Session, split: Split) -> int:
    """The entries that were taken before the closing was moved, and no longer count."""
    if split.settings.closes_at is None:
        return 0
    after = (Submission.split_id == split.id, IS_LIVE, Submission.submitted_at > split.settings.closes_at)
    return sum(bool(each.late_for) for each in session.scalars(sa.select(Submission).where(*after)))


def standing_team_ids(split: Split) -> sa.Select[int]:
    """The challenge's teams, but for those that all of their members have left."""
    is_standing = sa.exists().where(Membership.team_id == Team.id) | Team.keeps_final
    return sa.select(Team.id).where(Team.challenge_id == split.challenge_id, is_standing).correlate(None)


def final_evaluations(
    session: Session,
    split: Split,
    *conditions: sa.ColumnElement[bool],
    is_barred: Callable[[Submission], object] = attrgetter("is_barred"),
) -> list[Evaluation]:
    """Oldest first. A team that hides its final entry after closing has none, nor has a deserted one."""
    candidates = CURRENT.where(
        Submission.split_id == split.id,
        Submission.team_id.in_(standing_team_ids(split)),
        Submission.team_id.not_in(unranked_team_ids(session, split)),
        was_offered_at_closing(split),
        Evaluation.metrics.is_not(None),
        *conditions,
    )
    chosen = set(chosen_at_closing(session, split, *conditions).values())
    keys = candidates.with_only_columns(Submission.team_id, Submission.id, Submission.arrival, Evaluation.id)
    in_order = sorted(session.execute(keys), key=lambda row: (row[1] in chosen, row[2]))
    # A large split has too many to load. A team's others matter only if its foremost is barred.
    foremost = {team_id: evaluation_id for team_id, _, _, evaluation_id in in_order}
    loaded = session.scalars(CURRENT.where(Evaluation.id.in_(foremost.values()))).all()
    by_team = {each.submission.team_id: each for each in loaded if not is_barred(each.submission)}
    if undecided := foremost.keys() - by_team.keys():
        others = {
            each.id: each for each in session.scalars(candidates.where(Submission.team_id.in_(undecided)))
        }
        theirs = (others[evaluation_id] for *_, evaluation_id in in_order if evaluation_id in others)
        by_team |= {each.submission.team_id: each for each in theirs if not is_barred(each.submission)}
    finals = [evaluation for evaluation in by_team.values() if evaluation.submission.is_offered]
    return sorted(finals, key=lambda evaluation: evaluation.submission.arrival)
