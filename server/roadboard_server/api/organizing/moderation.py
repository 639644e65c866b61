from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from roadboard_server.api.accounts import Address
from roadboard_server.api.dependencies import LARGEST_ID, Body, CurrentSite, PageNumber, RowId, SignedIn
from roadboard_server.api.submissions import History
from roadboard_server.challenges.audit import events_of
from roadboard_server.organizing import moderation, overview
from roadboard_server.organizing.desk import changing, reading
from roadboard_server.organizing.overlaps import Overlaps, overlaps_of
from roadboard_server.organizing.overview import PAGE_LENGTH, SameFile, TeamOverview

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
    with reading(site, user, slug) as desk:
        return TeamList(teams=overview.team_overviews(desk))


@router.post("/teams/{team_id}/approve", status_code=204)
def approve_team(slug: str, team_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Lets it submit, where teams need approval."""
    with changing(site, user, slug) as desk:
        moderation.approve_team(desk, desk.team(team_id))


@router.post("/teams/{team_id}/slots", status_code=204)
def grant_slot(slug: str, team_id: RowId, body: Grant, user: SignedIn, site: CurrentSite) -> None:
    """One submission beyond the quota."""
    with changing(site, user, slug) as desk:
        moderation.grant_slot(desk, desk.team(team_id), desk.split(body.split), body.reason)


@router.post("/teams/{team_id}/remove-member", status_code=204)
def remove_member(slug: str, team_id: RowId, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Also after closing."""
    with changing(site, user, slug) as desk:
        moderation.remove_member(desk, desk.team(team_id), body.email)


@router.post("/teams/{team_id}/disqualify", status_code=204)
def disqualify_team(slug: str, team_id: RowId, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Takes its entries off the boards, and stops its uploads. The team reads the reason."""
    with changing(site, user, slug) as desk:
        moderation.set_team_disqualified(desk, desk.team(team_id), body.reason)


@router.post("/teams/{team_id}/reinstate", status_code=204)
def reinstate_team(slug: str, team_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Undoes a disqualification."""
    with changing(site, user, slug) as desk:
        moderation.set_team_disqualified(desk, desk.team(team_id), None)


@router.get("/submissions")
def list_submissions(
    slug: str, user: SignedIn, site: CurrentSite, team: OptionalId = None, page: PageNumber = 1
) -> History:
    """Those of all teams or of one, newest first, 100 to a page."""
    with reading(site, user, slug) as desk:
        return History(submissions=overview.all_submissions(desk, team, page))


@router.post("/submissions/{submission_id}/disqualify", status_code=204)
def disqualify_entry(slug: str, submission_id: str, body: Reason, user: SignedIn, site: CurrentSite) -> None:
    """Takes it off the board. Its slot stays used, and the team reads the reason."""
    with changing(site, user, slug) as desk:
        moderation.set_entry_disqualified(desk, desk.submission(submission_id), body.reason)


@router.post("/submissions/{submission_id}/reinstate", status_code=204)
def reinstate_entry(slug: str, submission_id: str, user: SignedIn, site: CurrentSite) -> None:
    """Undoes a disqualification."""
    with changing(site, user, slug) as desk:
        moderation.set_entry_disqualified(desk, desk.submission(submission_id), None)


@router.get("/identical-files")
def list_identical_files(slug: str, user: SignedIn, site: CurrentSite) -> SameFiles:
    """Files that more than one team has sent."""
    with reading(site, user, slug) as desk:
        return SameFiles(files=overview.same_files(desk))


@router.get("/overlaps")
def list_overlaps(slug: str, user: SignedIn, site: CurrentSite) -> Overlaps:
    """Teams that have had a member in common, or have uploaded from one network address."""
    with reading(site, user, slug) as desk:
        return overlaps_of(desk)


@router.get("/audit")
def show_audit_log(slug: str, user: SignedIn, site: CurrentSite, before: OptionalId = None) -> AuditLog:
    """The latest 100 events, or those before the one with the given id."""
    with reading(site, user, slug) as desk:
        events = events_of(desk.session, desk.challenge, before, PAGE_LENGTH)
    return AuditLog(events=[Event.model_validate(event, from_attributes=True) for event in events])
