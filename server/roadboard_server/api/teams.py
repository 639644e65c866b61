from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from roadboard_server.api.accounts import Address
from roadboard_server.challenges.queries import get_challenge, locked_challenge
from roadboard_server.http.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.submissions import removals
from roadboard_server.submissions.team_changes import join, leave, rename
from roadboard_server.teams import rosters
from roadboard_server.teams.models import Team
from roadboard_server.teams.queries import (
    Member,
    Removal,
    member_facts,
    memberships_of,
    removals_from,
    require_team,
)
from roadboard_server.uploads.preview import method_names

router = APIRouter(prefix="/challenges/{slug}", tags=["Teams"], route_class=WithPreview)


class Acceptance(Body):
    accept_rules: bool = Field(
        default=False, description="Must be true, to say that you accept the challenge's rules."
    )
    rules_version: int | None = Field(
        default=None,
        description="The version of the rules that you read. If they have changed since, the answer is 409.",
    )

    @property
    def consent(self) -> rosters.Consent:
        return rosters.Consent(self.accept_rules, self.rules_version)


class NewTeam(Acceptance):
    name: str = Field(description="The team's name, as the leaderboard shows it.")


class Renaming(Body):
    name: str = Field(description="The team's new name.")


class NewMember(Acceptance):
    invitation: str = Field(description="The invitation from a member of the team, or its whole link.")


class TeamInfo(BaseModel):
    id: int
    name: str
    members: list[Member]
    may_remove: dict[str, list[str]] = Field(description="For each member, the members whom they can remove.")
    removals: list[Removal] = Field(description="Who removed whom from the team, the latest first.")
    methods: list[str] = Field(description="The method names that the team has used, the latest first.")
    open_invitations: int
    awaits_approval: bool
    disqualified_for: str | None = Field(
        description="The organizers' reason, if they have disqualified the team."
    )
    saw_labels_at: datetime | None = Field(
        description="When the team first had a member who could see the hidden ground truth. Such a team is "
        "not ranked."
    )
    locked_since: datetime | None = Field(
        description="When the team's name and members were locked, at the challenge's last closing."
    )


class InvitationInfo(BaseModel):
    invitation: str
    link: str
    expires_at: datetime


@router.post("/teams", status_code=201)
def create_team(slug: str, body: NewTeam, user: SignedIn, site: CurrentSite) -> TeamInfo:
    """Starts a team with you as its first member. You can be in only one team per challenge."""
    with site.db.write() as session:
        team = rosters.create_team(
            site.settings, session, user, locked_challenge(session, slug), body.name, body.consent
        )
        return team_info(session, team)


@router.get("/team")
def show_team(slug: str, user: SignedIn, site: CurrentSite) -> TeamInfo:
    """Returns your team in this challenge."""
    with site.db.read() as session:
        return team_info(session, require_team(session, user, get_challenge(session, slug)))


@router.post("/team/rename", status_code=204)
def rename_team(slug: str, body: Renaming, user: SignedIn, site: CurrentSite) -> None:
    """Renames your team. This is possible until teams are locked, at the challenge's last closing."""
    with site.db.write() as session:
        rename(session, user, require_team(session, user, locked_challenge(session, slug)), body.name)


@router.post("/invitations", status_code=201)
def invite(slug: str, user: SignedIn, site: CurrentSite) -> InvitationInfo:
    """Creates a link with which one person can join your team within 7 days."""
    with site.db.write() as session:
        secret, expires_at = rosters.invite(session, user, locked_challenge(session, slug))
    return InvitationInfo(
        invitation=secret, link=site.settings.link(f"/join/{secret}"), expires_at=expires_at
    )


@router.delete("/invitations", status_code=204)
def revoke_invitations(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Revokes all of your team's open invitations."""
    with site.db.write() as session:
        rosters.revoke_invitations(session, require_team(session, user, locked_challenge(session, slug)))


@router.post("/members", status_code=201)
def join_team(slug: str, body: NewMember, user: SignedIn, site: CurrentSite) -> TeamInfo:
    """Joins the team that invited you.

    Your recent submissions then count against that team's quota. While yours and the team's together exceed
    the quota, the answer is 429, and `Retry-After` says when you can join. If they exceed a
    quota's `total`, waiting does not help, and the answer is 403.
    """
    with site.db.write() as session:
        team = join(
            site.settings, session, user, locked_challenge(session, slug), body.invitation, body.consent
        )
        return team_info(session, team)


@router.post("/team/accept-rules", status_code=204)
def accept_rules(slug: str, body: Acceptance, user: SignedIn, site: CurrentSite) -> None:
    """Accepts the challenge's current rules.

    After the rules have changed, a team cannot submit until every member has accepted them.
    """
    with site.db.write() as session:
        rosters.accept_rules(session, user, locked_challenge(session, slug), body.consent)


@router.put("/team/allow-organizers", status_code=204)
def allow_organizers(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Gives your consent to having an organizer in your team.

    Once every member has consented, an organizer can join, or a member can become one. When that happens, the
    team loses its rank.
    """
    with site.db.write() as session:
        rosters.allow_organizers(session, user, locked_challenge(session, slug), True)


@router.delete("/team/allow-organizers", status_code=204)
def disallow_organizers(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Takes back that consent. A team that has already lost its rank stays unranked."""
    with site.db.write() as session:
        rosters.allow_organizers(session, user, locked_challenge(session, slug), False)


@router.post("/team/leave", status_code=204)
def leave_team(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Leaves your team, which keeps its submissions.

    Those submissions go on counting against both the team's quota and your own.
    """
    with site.db.write() as session:
        leave(session, user, require_team(session, user, locked_challenge(session, slug)))


@router.post("/team/remove-member", status_code=204)
def remove_teammate(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Removes a member from your team, and tells them who did it.

    You can remove those who joined after you. Once you have accepted changed rules, you can also remove those
    who have not. The team keeps all submissions, and its quota stays as it is.
    """
    with site.db.write() as session:
        team = require_team(session, user, locked_challenge(session, slug))
        removals.remove_teammate(site.settings, session, user, team, body.email)


def team_info(session: Session, team: Team) -> TeamInfo:
    memberships = memberships_of(session, team.id)
    return TeamInfo(
        id=team.id,
        name=team.name,
        members=[member_facts(membership, team.challenge) for membership in memberships],
        may_remove={
            own.user.email: [each.user.email for each in memberships if removals.may_remove(team, own, each)]
            for own in memberships
        },
        removals=removals_from(session, team),
        methods=method_names(session, team),
        open_invitations=rosters.count_invitations(session, team),
        awaits_approval=team.awaits_approval,
        disqualified_for=team.disqualified_for,
        saw_labels_at=team.saw_labels_at,
        locked_since=rosters.locked_since(team),
    )
