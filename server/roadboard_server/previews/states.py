"""A challenge at one point of a transaction, as far as one person may know it."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.config import ChallengeSettings, SplitSettings
from roadboard_server.challenges.missing_tracks import MissingTrack
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.schedule import Phase, is_frozen, phase_of
from roadboard_server.leaderboards.cache import committed_lineup, uncommitted_lineup
from roadboard_server.leaderboards.lineups import Lineup
from roadboard_server.previews.consequences import submission_words
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.final_versions import Version, final_lines, version_of
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Membership, Team
from roadboard_server.teams.queries import team_of
from roadboard_server.times import utc_now


class Audience(NamedTuple):
    """An organizer is told everything. Anyone else is told only of their own team."""

    is_organizer: bool
    user_id: int | None
    team_id: int | None

    @classmethod
    def of(cls, session: Session, user: User | None, challenge: Challenge) -> "Audience":
        """Without a user, it is the host."""
        if user is None or organizes(session, user, challenge):
            return cls(True, None, None)
        team = team_of(session, user, challenge)
        return cls(False, user.id, team.id if team else None)

    @property
    def sees_results(self) -> bool:
        return self.is_organizer or self.team_id is not None

    def sees_team(self, team_id: int | None) -> bool:
        return self.is_organizer or (team_id is not None and team_id == self.team_id)

    @property
    def submissions(self) -> tuple[sa.ColumnElement[bool], ...]:
        return () if self.is_organizer else (Submission.team_id == self.team_id,)


class Final(NamedTuple):
    submission_id: str
    words: str
    missing_links: list[str]


@dataclass(frozen=True)
class SplitState:
    name: str
    settings: SplitSettings
    phase: Phase
    frozen_at: datetime | None
    is_frozen: bool
    is_final: bool
    truth_id: int
    next_truth_id: int | None
    has_private_part: bool
    lineup: Lineup | None
    """With all changes up to now, even during a freeze. None if the audience has no part in it."""
    frozen_lineup: Lineup | None
    """What the public sees instead. Only for organizers, and before the action."""
    finals: dict[int | None, Final]
    """By team, until the ranking is final."""
    final_ranking: Version
    """Only for organizers."""


class TeamState(NamedTuple):
    name: str
    is_marked: bool
    is_disqualified: bool
    members: dict[int, bool]
    """Whether each allows organizers."""


@dataclass(frozen=True)
class ChallengeState:
    audience: Audience
    settings: ChallengeSettings
    required_rules_version: int
    teams: dict[int, TeamState]
    splits: dict[int, SplitState]


def state_before(session: Session, challenge: Challenge, user: User | None) -> ChallengeState:
    """The transaction must not have changed the challenge yet, since this fills the leaderboards' cache."""
    return _state(session, challenge, Audience.of(session, user, challenge), None)


def state_after(session: Session, challenge: Challenge, before: ChallengeState) -> ChallengeState:
    return _state(session, challenge, before.audience, before)


def _state(
    session: Session, challenge: Challenge, audience: Audience, before: ChallengeState | None
) -> ChallengeState:
    return ChallengeState(
        audience,
        challenge.settings,
        challenge.required_rules_version,
        _teams(session, challenge),
        {split.id: _split_state(session, split, audience, before) for split in challenge.splits},
    )


def _teams(session: Session, challenge: Challenge) -> dict[int, TeamState]:
    columns = Team.id, Team.name, Team.saw_labels_at.is_not(None), Team.disqualified_for.is_not(None)
    rows = session.execute(sa.select(*columns).where(Team.challenge_id == challenge.id).order_by(Team.id))
    teams = {id_: TeamState(name, is_marked, is_barred, {}) for id_, name, is_marked, is_barred in rows}
    members = sa.select(Membership.team_id, Membership.user_id, Membership.allows_organizers)
    for team_id, user_id, allows in session.execute(members.where(Membership.challenge_id == challenge.id)):
        teams[team_id].members[user_id] = allows
    return teams


def _split_state(
    session: Session, split: Split, audience: Audience, before: ChallengeState | None
) -> SplitState:
    now, lineup, frozen_lineup = utc_now(), None, None
    if audience.sees_results and not isinstance(split.track, MissingTrack):
        # A freeze also hides a change of the ranking from teams.
        if before:
            earlier = before.splits[split.id].lineup if split.id in before.splits else None
            lineup = uncommitted_lineup(session, split, earlier, live_rule=audience.is_organizer)
        else:
            lineup = committed_lineup(session, split, live=True, live_rule=audience.is_organizer)
            if audience.is_organizer and is_frozen(split, now):
                frozen_lineup = committed_lineup(session, split, live=False, live_rule=False)
    has_finals = audience.sees_results and not split.finalized_at
    finals = final_evaluations(session, split, *audience.submissions) if has_finals else []
    sees_ranking = audience.is_organizer and split.finalized_at
    return SplitState(
        name=split.name,
        settings=split.settings,
        phase=phase_of(split, now),
        frozen_at=split.frozen_at,
        is_frozen=is_frozen(split, now),
        is_final=split.finalized_at is not None,
        truth_id=split.truth.id,
        next_truth_id=split.next_truth.id if split.next_truth else None,
        has_private_part=split.has_private_part,
        lineup=lineup,
        frozen_lineup=frozen_lineup,
        finals={
            each.team_id: Final(each.id, submission_words(each.method, each.submitted_at), each.missing_links)
            for each in (evaluation.submission for evaluation in finals)
        },
        final_ranking=version_of(final_lines(session, split)) if sees_ranking else {},
    )
