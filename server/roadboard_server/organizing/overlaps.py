"""Teams of one challenge that may be the same people, or are close to an organizer."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from roadboard_server.accounts.models import User
from roadboard_server.challenges.organizers import mailboxes_with_label_access
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.teams.models import FormerMember, Membership, Team, UploadAddress


@dataclass(frozen=True)
class Stay:
    team_id: int
    team: str
    email: str
    left_at: datetime | None
    """Null while they are a member."""


@dataclass(frozen=True)
class SharedMember:
    teams: list[Stay]
    """The addresses in them reach one mailbox."""


@dataclass(frozen=True)
class Uploader:
    team_id: int
    team: str
    last_upload_at: datetime


@dataclass(frozen=True)
class SharedNetwork:
    teams: list[Uploader]


@dataclass(frozen=True)
class Overlaps:
    members: list[SharedMember]
    networks: list[SharedNetwork]
    organizers: list[Stay]
    """People who can or could see the hidden ground truth, in ranked teams that they had left earlier."""


def concerning(overlaps: Overlaps, team_ids: set[int]) -> Overlaps:
    """Those with one of the teams in them. A network, which may have hundreds, names these first."""
    return Overlaps(
        [each for each in overlaps.members if any(stay.team_id in team_ids for stay in each.teams)],
        [
            SharedNetwork(sorted(each.teams, key=lambda team: team.team_id not in team_ids))
            for each in overlaps.networks
            if any(team.team_id in team_ids for team in each.teams)
        ],
        [stay for stay in overlaps.organizers if stay.team_id in team_ids],
    )


def overlaps_of(context: OrganizerContext) -> Overlaps:
    stays = _stays_by_mailbox(context)
    is_marked = (Team.challenge_id == context.challenge.id, Team.saw_labels_at.is_not(None))
    marked = set(context.session.scalars(sa.select(Team.id).where(*is_marked)))
    insiders = sorted(mailboxes_with_label_access(context.session, context.challenge))
    return Overlaps(
        members=[SharedMember(teams) for teams in stays.values() if len(teams) > 1],
        networks=_shared_networks(context),
        organizers=[stay for each in insiders for stay in stays.get(each, ()) if stay.team_id not in marked],
    )


def _stays_by_mailbox(context: OrganizerContext) -> dict[str, list[Stay]]:
    """A team that was given up without an entry does not count."""
    columns = (User.mailbox, Team.id, Team.name, User.email)
    is_listed = (Team.challenge_id == context.challenge.id, Team.folded_name.is_not(None))
    former = (
        sa.select(*columns, FormerMember.left_at).select_from(FormerMember).order_by(FormerMember.left_at)
    )
    present = sa.select(*columns, sa.null()).select_from(Membership).order_by(Team.id)
    stays: defaultdict[str, dict[int, Stay]] = defaultdict(dict)
    for query in (former, present):
        for mailbox, *facts in context.session.execute(query.join(User).join(Team).where(*is_listed)):
            stay = Stay(*facts)
            stays[mailbox][stay.team_id] = stay
    return {mailbox: list(stays[mailbox].values()) for mailbox in sorted(stays)}


def _shared_networks(context: OrganizerContext) -> list[SharedNetwork]:
    used = sa.select(UploadAddress.digest, Team.id, Team.name, UploadAddress.last_used_at).join(Team)
    groups: defaultdict[str, list[Uploader]] = defaultdict(list)
    for digest, team_id, name, last_used_at in context.session.execute(
        used.where(Team.challenge_id == context.challenge.id).order_by(Team.id, UploadAddress.last_used_at)
    ):
        groups[digest].append(Uploader(team_id, name, last_used_at))
    return [SharedNetwork(teams) for teams in groups.values() if len(teams) > 1]
