"""An organizer's power over one challenge. A function that is given a context need check no more."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Unpack

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import About, Actor
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.queries import get_challenge, split_named
from roadboard_server.errors import Forbidden, NotFound
from roadboard_server.site import Site
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team
from roadboard_server.text import folded_name


@dataclass(frozen=True)
class OrganizerContext:
    site: Site
    session: Session
    actor: Actor
    challenge: Challenge
    is_new: bool = False
    """The challenge was created in this transaction."""

    def __post_init__(self) -> None:
        if isinstance(self.actor, User) and not organizes(self.session, self.actor, self.challenge):
            raise Forbidden("Only an organizer of this challenge may do this.")

    def record(self, action: str, detail: str = "", **about: Unpack[About]) -> None:
        audit.record(self.session, self.actor, self.challenge, action, detail, **about)

    def split(self, name: str) -> Split:
        return split_named(self.challenge, name)

    def team(self, id_or_name: int | str) -> Team:
        is_it = (
            Team.id == id_or_name
            if isinstance(id_or_name, int)
            else Team.folded_name == folded_name(id_or_name)
        )
        if team := self.session.scalar(sa.select(Team).where(Team.challenge_id == self.challenge.id, is_it)):
            return team
        raise NotFound(f'This challenge has no team "{id_or_name}".')

    def submission(self, submission_id: str) -> Submission:
        submission = self.session.get(Submission, submission_id)
        if submission is None or submission.split.challenge_id != self.challenge.id:
            raise NotFound("This challenge has no such submission.")
        return submission


@contextmanager
def organizer_read(site: Site, actor: Actor, slug: str) -> Iterator[OrganizerContext]:
    with site.db.read() as session:
        yield OrganizerContext(site, session, actor, get_challenge(session, slug))
