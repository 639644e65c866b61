"""The teams that have submitted to a split and would not be in its final ranking, and why."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.submissions.evaluations import CURRENT
from roadboard_server.submissions.final_entries import final_evaluations, standing_team_ids
from roadboard_server.submissions.models import Evaluation, Outcome, Submission
from roadboard_server.submissions.private_periods import was_offered_at_closing
from roadboard_server.submissions.unranked_teams import unranked_team_ids
from roadboard_server.teams.models import Team


class Dropout(NamedTuple):
    team: Team
    reasons: list[str]


def dropouts(session: Session, split: Split) -> list[Dropout]:
    in_split = Submission.split_id == split.id
    finals = {each.submission.team_id: each.submission for each in final_evaluations(session, split)}
    offered = set(session.scalars(sa.select(Submission.id).where(in_split, was_offered_at_closing(split))))
    staffed = set(session.scalars(standing_team_ids(split)))
    marked = unranked_team_ids(session, split)
    finalists = [team_id for team_id, final in finals.items() if not final.missing_links]
    others: defaultdict[Team, list[Evaluation]] = defaultdict(list)
    theirs = CURRENT.where(in_split, Submission.team_id.not_in(finalists))
    for evaluation in session.scalars(theirs.order_by(Submission.arrival)):
        if team := evaluation.submission.team:
            others[team].append(evaluation)

    def reasons(team: Team) -> Iterator[str]:
        if team.disqualified_for:
            yield "The team is disqualified."
        if team.id not in staffed:
            yield "The team has no members."
        if team.id in marked:
            yield "A member could see the hidden ground truth."
        if final := finals.get(team.id):
            yield f'Its final submission, "{final.method}", lacks {" and ".join(final.missing_links)}.'
        else:
            faults = (_fault(each, each.submission_id in offered) for each in others[team])
            yield from (f"A submission {fault}." for fault in dict.fromkeys(faults) if fault)

    return [Dropout(team, [*reasons(team)]) for team in sorted(others, key=lambda team: team.name)]


def _fault(evaluation: Evaluation, was_offered: bool) -> str | None:
    submission = evaluation.submission
    hidden = "withdrawn" if submission.withdrawn_at else "made private"
    faults = {
        "is still waiting to be scored": submission.outcome is None,
        "has failed": submission.outcome is Outcome.FAILED,
        "was cancelled": submission.outcome is Outcome.CANCELLED,
        "is disqualified": submission.disqualified_for,
        "is late": submission.late_for,
        "was left unranked by a rescoring": evaluation.metrics is None,
        "is withdrawn or private": not was_offered and not submission.is_offered,
        "was private at closing": not was_offered,
        f"was {hidden} after closing": not submission.is_offered,
    }
    return next((fault for fault, holds in faults.items() if holds), None)
