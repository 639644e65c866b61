from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from roadboard_server.api.accounts import Address
from roadboard_server.api.submissions import History
from roadboard_server.challenges.config import Text
from roadboard_server.http.dependencies import LARGEST_ID, Body, CurrentSite, PageNumber, RowId, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.organizing import moderation, overview
from roadboard_server.organizing.amendments import AmendmentPreview, preview_amendments, subject_of
from roadboard_server.organizing.audit_log import Event, events_of
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.overlaps import Overlaps, overlaps_of
from roadboard_server.organizing.overview import PAGE_LENGTH, SameFile
from roadboard_server.organizing.team_overviews import (
    TEAMS_PER_PAGE,
    TeamOverview,
    find_teams,
    team_overviews,
)
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(
    prefix="/challenges/{slug}", tags=["Organizing: teams and submissions"], route_class=WithPreview
)

OptionalId = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]


class TeamList(BaseModel):
    teams: list[TeamOverview]
    matches: int = Field(description="How many teams match, on all pages.")


class TeamQuery(BaseModel):
    q: str = Field(default="", max_length=200, description="Words in the team's name or a member's address.")
    team: int | None = Field(default=None, ge=1, le=LARGEST_ID, description="Only the team with this id.")
    page: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        description=f"Which page, of {TEAMS_PER_PAGE} teams. Without it, all.",
    )


class Rejection(Body):
    reason: str = Field(default="", description="Why. The team's members can read this.")


class SameFiles(BaseModel):
    files: list[SameFile]


class Grant(Body):
    split: str = Field(description="The name of the split.")
    reason: str = Field(default="", description="A note for the audit log.")


class Note(Body):
    note: str = Field(
        default="", description="For the public. It is required if this amends a final ranking."
    )


class AmendmentQuery(BaseModel):
    team: int | None = Field(
        default=None, ge=1, le=LARGEST_ID, description="A team's id. Give this or `entry`."
    )
    entry: Text | None = Field(default=None, description="A submission's id.")
    reinstate: bool = Field(default=False, description="Preview a reinstatement, not a disqualification.")


class AmendmentPreviews(BaseModel):
    amendments: list[AmendmentPreview]


class Reason(Note):
    reason: str = Field(description="Why. The team can read this, but the public cannot.")


class AuditLog(BaseModel):
    events: list[Event]


@router.get("/teams")
def list_teams(
    slug: str, query: Annotated[TeamQuery, Query()], user: SignedIn, site: CurrentSite
) -> TeamList:
    """Lists the teams, with their members and their use of each split's quota."""
    with organizer_read(site, user, slug) as context:
        found = find_teams(context, query.q, query.team)
        return TeamList(teams=team_overviews(context, found, query.page), matches=len(found))


@router.post("/teams/{team_id}/approve", status_code=204)
def approve_team(slug: str, team_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Lets a team submit, in a challenge that has `approve_teams` on."""
    with organizer_write(site, user, slug) as context:
        moderation.approve_team(context, context.team(team_id))


@router.post("/teams/{team_id}/reject", status_code=204)
def reject_team(
    slug: str, team_id: RowId, user: SignedIn, site: CurrentSite, body: Rejection | None = None
) -> None:
    """Dissolves a team that waits for approval. Its members can start or join another."""
    with organizer_write(site, user, slug) as context:
        moderation.reject_team(context, context.team(team_id), (body or Rejection()).reason)


@router.post("/teams/{team_id}/slots", status_code=204)
def grant_slot(slug: str, team_id: RowId, body: Grant, user: SignedIn, site: CurrentSite) -> None:
    """Grants a team one submission beyond its quota."""
    with organizer_write(site, user, slug) as context:
        moderation.grant_slot(context, context.team(team_id), context.split(body.split), body.reason)


@router.post("/teams/{team_id}/revoke-slot", status_code=204)
def revoke_slot(slug: str, team_id: RowId, body: Grant, user: SignedIn, site: CurrentSite) -> None:
    """Takes back one extra submission that the team has not used."""
    with organizer_write(site, user, slug) as context:
        moderation.revoke_slot(context, context.team(team_id), context.split(body.split), body.reason)


@router.post("/teams/{team_id}/remove-member", status_code=204)
def remove_member(slug: str, team_id: RowId, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Removes a member from a team. This also works after the challenge has closed."""
    with organizer_write(site, user, slug) as context:
        moderation.remove_member(context, context.team(team_id), body.email)


@router.post("/teams/{team_id}/disqualify", status_code=204)
def disqualify_team(slug: str, team_id: RowId, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Disqualifies a team. Its submissions leave the leaderboards, and it cannot submit."""
    with organizer_write(site, user, slug) as context:
        moderation.set_team_disqualified(context, context.team(team_id), body.reason, body.note)


@router.post("/teams/{team_id}/reinstate", status_code=204)
def reinstate_team(
    slug: str, team_id: RowId, user: SignedIn, site: CurrentSite, body: Note | None = None
) -> None:
    """Undoes a team's disqualification."""
    with organizer_write(site, user, slug) as context:
        moderation.set_team_disqualified(context, context.team(team_id), None, (body or Note()).note)


@router.get("/submissions")
def list_submissions(
    slug: str,
    user: SignedIn,
    site: CurrentSite,
    team: Annotated[OptionalId, Query(description="Only those of the team with this id.")] = None,
    page: Annotated[PageNumber, Query(description="Which page, of 100 submissions each.")] = 1,
) -> History:
    """Lists the submissions of all teams, newest first."""
    with organizer_read(site, user, slug) as context:
        return History(submissions=overview.all_submissions(context, team, page))


@router.post("/submissions/{submission_id}/disqualify", status_code=204)
def disqualify_entry(slug: str, submission_id: str, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Disqualifies one submission. It leaves the leaderboard, but still counts against the quota."""
    with organizer_write(site, user, slug) as context:
        moderation.set_entry_disqualified(context, context.submission(submission_id), body.reason, body.note)


@router.post("/submissions/{submission_id}/reinstate", status_code=204)
def reinstate_entry(
    slug: str, submission_id: str, user: SignedIn, site: CurrentSite, body: Note | None = None
) -> None:
    """Undoes a submission's disqualification."""
    with organizer_write(site, user, slug) as context:
        moderation.set_entry_disqualified(
            context, context.submission(submission_id), None, (body or Note()).note
        )


@router.get("/amendment-preview")
def preview_amendment(
    slug: str, query: Annotated[AmendmentQuery, Query()], user: SignedIn, site: CurrentSite
) -> AmendmentPreviews:
    """Returns each final ranking as a disqualification or a reinstatement would leave it."""
    with organizer_read(site, user, slug) as context:
        subject = subject_of(context, query.team, query.entry)
        return AmendmentPreviews(amendments=preview_amendments(context, subject, not query.reinstate))


@router.put("/submissions/{submission_id}/verified", status_code=204)
def verify_entry(slug: str, submission_id: str, user: SignedIn, site: CurrentSite) -> None:
    """Marks a submission as verified, until its team changes the link to its report or its code."""
    with organizer_write(site, user, slug) as context:
        moderation.set_verified(context, context.submission(submission_id), True)


@router.delete("/submissions/{submission_id}/verified", status_code=204)
def unverify_entry(slug: str, submission_id: str, user: SignedIn, site: CurrentSite) -> None:
    """Takes that mark away."""
    with organizer_write(site, user, slug) as context:
        moderation.set_verified(context, context.submission(submission_id), False)


@router.get("/identical-files")
def list_identical_files(slug: str, user: SignedIn, site: CurrentSite) -> SameFiles:
    """Lists the files that more than one team has submitted."""
    with organizer_read(site, user, slug) as context:
        return SameFiles(files=overview.same_files(context))


@router.get("/overlaps")
def list_overlaps(slug: str, user: SignedIn, site: CurrentSite) -> Overlaps:
    """Lists the teams that may be connected.

    `members` has the teams that have had a member in common, and `networks` those that have uploaded from the
    same network address. `organizers` has former team members who have since become organizers.
    """
    with organizer_read(site, user, slug) as context:
        return overlaps_of(context)


@router.get("/audit")
def show_audit_log(
    slug: str,
    user: SignedIn,
    site: CurrentSite,
    before: Annotated[OptionalId, Query(description="Only events before the one with this id.")] = None,
) -> AuditLog:
    """Returns the latest 100 events of the challenge's audit log, newest first.

    `text` says what an event concerns by name, and `subjects` has each method, team and split with the
    path of its page.
    """
    with organizer_read(site, user, slug) as context:
        events = events_of(context.session, context.challenge, before, PAGE_LENGTH)
    return AuditLog(events=events)
