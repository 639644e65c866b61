"""Mail to a team about its results. It holds nothing that the team's pages do not show."""

from sqlalchemy.orm import Session

from roadboard_server.settings import Settings
from roadboard_server.submissions.models import Evaluation, Submission
from roadboard_server.teams.queries import notify_team


def notify_of_scores(settings: Settings, session: Session, evaluation: Evaluation) -> None:
    ranking = evaluation.submission.split.ranking
    scores = ranking.scores(evaluation.metrics or {})
    lines = [f"{metric.label}: {metric.format_with_unit(scores[metric.name])}" for metric in ranking.columns]
    notify_of_entry(settings, session, evaluation.submission, "is scored", "\n".join(lines))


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
