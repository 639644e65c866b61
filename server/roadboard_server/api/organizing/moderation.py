from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from roadboard_server.api.accounts import Address
from roadboard_server.api.submissions import History
from roadboard_server.challenges.audit import events_of
from roadboard_server.http.dependencies import LARGEST_ID, Body, CurrentSite, PageNumber, RowId, SignedIn
from roadboard_server.organizing import moderation, overview
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.overlaps import Overlaps, overlaps_of
from roadboard_server.organizing.overview import PAGE_LENGTH, SameFile, TeamOverview
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: teams and entries"])

OptionalId = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]


class TeamList(BaseModel):
    teams: list[TeamOverview]


class SameFiles(BaseModel):
    files: list[SameFile]


class Grant(Body):
    split: str
    reason: str = ""


class Reason(Body):
    reason: str


class Event(BaseModel):
    id: int
    at: datetime
    actor: str
    action: str
    detail: str


class AuditLog(BaseModel):
    events: list[Event]


@router.get("/teams")
def list_teams(slug: str, user: SignedIn, site: CurrentSite) -> TeamList:
    """Each with its members and its use of each split's quota."""
    with organizer_read(site, user, slug) as context:
        return TeamList(teams=overview.team_overviews(context))


@router.post("/teams/{team_id}/approve", status_code=204)
def approve_team(slug: str, team_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Lets it submit, where teams need approval."""
    with organizer_write(site, user, slug) as context:
        moderation.approve_team(context, context.team(team_id))


@router.post("/teams/{team_id}/slots", status_code=204)
def grant_slot(slug: str, team_id: RowId, body: Grant, user: SignedIn, site: CurrentSite) -> None:
    """One submission beyond the quota."""
    with organizer_write(site, user, slug) as context:
        moderation.grant_slot(context, context.team(team_id), context.split(body.split), body.reason)


@router.post("/teams/{team_id}/remove-member", status_code=204)
def remove_member(slug: str, team_id: RowId, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Also after closing."""
    with organizer_write(site, user, slug) as context:
        moderation.remove_member(context, context.team(team_id), body.email)


@router.post("/teams/{team_id}/disqualify", status_code=204)
def disqualify_team(slug: str, team_id: RowId, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Takes its entries off the boards, and stops its uploads. The team reads the reason."""
    with organizer_write(site, user, slug) as context:
        moderation.set_team_disqualified(context, context.team(team_id), body.reason)


@router.post("/teams/{team_id}/reinstate", status_code=204)
def reinstate_team(slug: str, team_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Undoes a disqualification."""
    with organizer_write(site, user, slug) as context:
        moderation.set_team_disqualified(context, context.team(team_id), None)


@router.get("/submissions")
def list_submissions(
    slug: str, user: SignedIn, site: CurrentSite, team: OptionalId = None, page: PageNumber = 1
) -> History:
    """Those of all teams or of one, newest first, 100 to a page."""
    with organizer_read(site, user, slug) as context:
        return History(submissions=overview.all_submissions(context, team, page))


@router.post("/submissions/{submission_id}/disqualify", status_code=204)
def disqualify_entry(slug: str, submission_id: str, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Takes it off the board. Its slot stays used, and the team reads the reason."""
    with organizer_write(site, user, slug) as context:
        moderation.set_entry_disqualified(context, context.submission(submission_id), body.reason)


@router.post("/submissions/{submission_id}/reinstate", status_code=204)
def reinstate_entry(slug: str, submission_id: str, user: SignedIn, site: CurrentSite) -> None:
    """Undoes a disqualification."""
    with organizer_write(site, user, slug) as context:
        moderation.set_entry_disqualified(context, context.submission(submission_id), None)


@router.get("/identical-files")
def list_identical_files(slug: str, user: SignedIn, site: CurrentSite) -> SameFiles:
    """Files that more than one team has sent."""
    with organizer_read(site, user, slug) as context:
        return SameFiles(files=overview.same_files(context))


@router.get("/overlaps")
def list_overlaps(slug: str, user: SignedIn, site: CurrentSite) -> Overlaps:
    """Teams that have had a member in common, or have uploaded from one network address."""
    with organizer_read(site, user, slug) as context:
        return overlaps_of(context)


@router.get("/audit")
def show_audit_log(slug: str, user: SignedIn, site: CurrentSite, before: OptionalId = None) -> AuditLog:
    """The latest 100 events, or those before the one with the given id."""
    with organizer_read(site, user, slug) as context:
        events = events_of(context.session, context.challenge, before, PAGE_LENGTH)
    return AuditLog(events=[Event.model_validate(event, from_attributes=True) for event in events])
