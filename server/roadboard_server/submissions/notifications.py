"""Mail to a team about its results. It holds nothing that the team's pages do not show."""

from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.settings import Settings
from roadboard_server.submissions.final_dropouts import Dropout
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.final_models import FinalEntry
from roadboard_server.submissions.final_rankings import FinalPlace
from roadboard_server.submissions.final_versions import FinalStanding
from roadboard_server.submissions.models import Evaluation, Submission
from roadboard_server.teams.queries import notify_team


def notify_of_scores(settings: Settings, session: Session, evaluation: Evaluation) -> None:
    split = evaluation.submission.split
    lines = _score_lines(split.ranking, evaluation)
    if split.finalized_at:
        part = " These scores are of the public part." * split.has_private_part
        lines += ["", f"The ranking is already final, and this submission does not change it.{part}"]
    elif split.has_private_part:
        lines += ["", "These scores are of the public part. The private part decides the final ranking."]
    if request := link_request(evaluation.submission):
        lines += ["", request]
    notify_of_entry(settings, session, evaluation.submission, "is scored", "\n".join(lines))


def ask_for_links(settings: Settings, session: Session, split: Split) -> None:
    for evaluation in final_evaluations(session, split):
        if request := link_request(evaluation.submission):
            notify_of_entry(settings, session, evaluation.submission, "lacks a required link", request)


def link_request(submission: Submission) -> str | None:
    if submission.split.finalized_at or not submission.missing_links:
        return None
    return (
        f"To be in the final ranking, this submission needs {' and '.join(submission.missing_links)}. "
        "Your team can edit its links until the organizers finalize, even after the split has closed."
    )


def notify_of_final_rank(
    settings: Settings, session: Session, place: FinalPlace, teams: int, award: str | None
) -> None:
    submission = place.evaluation.submission
    lines = [f"Final rank: {place.rank or 'none'} of {teams}. {award or ''}"]
    if place.private:
        ranking = submission.split.live_ranking
        lines += ["", "On the private part, which decides:"]
        lines += (
            _score_lines(ranking, place.private) if place.private.metrics else ["It could not be scored."]
        )
        move = place.public_rank - place.rank if place.public_rank and place.rank else 0
        moved = f", so it has moved {'up' if move > 0 else 'down'} by {abs(move)}" if move else ""
        lines += ["", f"On the public part its rank was {place.public_rank or 'none'}{moved}:"]
        lines += _score_lines(ranking, place.evaluation)
    notify_of_entry(settings, session, submission, "is in the final ranking", "\n".join(lines))


def notify_of_amendment(
    settings: Settings, session: Session, line: FinalEntry, before: FinalStanding | None, note: str
) -> None:
    def words(rank: int | None, award: str | None) -> str:
        return f"final rank {rank or 'none'}" + (f', with the award "{award}"' if award else "")

    now = "not in the final ranking" if line.is_out else words(line.rank, line.award)
    then = words(before.rank, before.award) if before else "not in the final ranking"
    body = f"The organizers have amended the final ranking: {note}\n\nBefore: {then}.\nNow: {now}."
    notify_of_entry(settings, session, line.submission, "is affected by an amendment", body)


def notify_of_dropout(settings: Settings, session: Session, split: Split, dropout: Dropout) -> None:
    subject = f"Your team is not in the final ranking of {split.name}"
    notify_team(settings, session, dropout.team, subject, "\n".join(dropout.reasons), split.path)


def _score_lines(ranking: Ranking, evaluation: Evaluation) -> list[str]:
    scores = ranking.scores(evaluation.metrics or {})
    return [f"{metric.label}: {metric.format_with_unit(scores[metric.name])}" for metric in ranking.columns]


def notify_of_failure(settings: Settings, session: Session, submission: Submission) -> None:
    notify_of_entry(
        settings,
        session,
        submission,
        "has failed, and does not count against your quota",
        submission.error or "",
    )


def notify_of_entry(
    settings: Settings, session: Session, submission: Submission, news: str, body: str
) -> None:
    if submission.team:
        subject = f"{submission.method or 'Your submission'} on {submission.split.name} {news}"
        notify_team(settings, session, submission.team, subject, body, f"/submissions/{submission.id}")
