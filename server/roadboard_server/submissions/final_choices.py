"""A team's choice of its final entry. An earlier choice holds until the new one has scores."""

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from roadboard_server.challenges.models import Split
from roadboard_server.submissions.final_models import FinalChoice
from roadboard_server.submissions.models import Outcome, Submission
from roadboard_server.submissions.private_periods import holds_at_closing, was_offered_at_closing
from roadboard_server.times import utc_now


def choose(session: Session, submission: Submission) -> None:
    take_back(session, submission)
    session.add(FinalChoice(submission=submission, since=utc_now()))
    submission.is_chosen = True
    if submission.outcome is Outcome.SCORED:
        replace_earlier_choices(session, submission)


def take_back(session: Session, submission: Submission) -> None:
    for choice in _unended(session, submission):
        if choice.submission is submission:
            choice.until, submission.is_chosen = utc_now(), False


def replace_earlier_choices(session: Session, submission: Submission) -> None:
    """Call it once the submission has scores. One that cannot be final by now replaces nothing."""
    if not submission.is_chosen:
        return
    choices = _unended(session, submission)
    place = [choice.submission for choice in choices].index(submission)
    is_offered = sa.select(Submission.id).where(
        Submission.id == submission.id, was_offered_at_closing(submission.split)
    )
    can_be_final = session.scalar(is_offered) and not submission.disqualification
    for ended in choices[:place] if can_be_final else [choices[place]]:
        ended.until, ended.submission.is_chosen = choices[place].since, False


def chosen_at_closing(
    session: Session, split: Split, *conditions: sa.ColumnElement[bool]
) -> dict[int | None, str]:
    """By team, the id of the last scored submission that it had chosen by then."""
    scored = (Submission.split_id == split.id, Submission.outcome == Outcome.SCORED, *conditions)
    chosen = (
        sa.select(Submission.team_id, Submission.id)
        .join(FinalChoice)
        .where(holds_at_closing(FinalChoice, split), *scored)
    )
    return dict(session.execute(chosen.order_by(FinalChoice.id)).all())


def _unended(session: Session, submission: Submission) -> list[FinalChoice]:
    """Of its team on its split, oldest first."""
    of_team = (Submission.team_id == submission.team_id, Submission.split_id == submission.split_id)
    choices = sa.select(FinalChoice).join(Submission).options(contains_eager(FinalChoice.submission))
    return list(
        session.scalars(choices.where(*of_team, FinalChoice.until.is_(None)).order_by(FinalChoice.id))
    )
