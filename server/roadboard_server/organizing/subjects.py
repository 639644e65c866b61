"""The method, team and split that an event or a job concerns, each with its name and its page."""

from dataclasses import dataclass

from roadboard_server.challenges.audit import UNNAMED
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.submissions.models import Submission


@dataclass(frozen=True)
class Link:
    name: str
    path: str | None
    """Null if it has been deleted."""


@dataclass(frozen=True)
class Subject:
    method: Link | None
    team: Link | None
    split: Link | None

    @property
    def words(self) -> str:
        who = " by ".join(each.name for each in (self.method, self.team) if each)
        return " on ".join(filter(None, (who, self.split.name if self.split else None)))

    @property
    def paths(self) -> list[str]:
        """The most telling comes first."""
        return [each.path for each in (self.method, self.team, self.split) if each and each.path]


def method_link(name: str, submission_id: str | None) -> Link:
    return Link(name, submission_id and f"/submissions/{submission_id}")


def team_link(challenge: Challenge, name: str, team_id: int | None) -> Link:
    return Link(name, f"/manage/{challenge.slug}/teams?team={team_id}" if team_id else None)


def split_link(challenge: Challenge, name: str, *, exists: bool = True) -> Link:
    return Link(name, f"/manage/{challenge.slug}/splits/{name}" if exists else None)


def submission_subject(submission: Submission) -> Subject:
    team, challenge = submission.team, submission.split.challenge
    return Subject(
        method_link(submission.method or UNNAMED, submission.id),
        team_link(challenge, team.name, team.id) if team else None,
        split_link(challenge, submission.split.name),
    )


def baseline_subject(name: str, split: Split) -> Subject:
    """Of a reference model that has made no submission yet."""
    page = f"/manage/{split.challenge.slug}/baselines"
    return Subject(Link(name, page), None, split_link(split.challenge, split.name))
