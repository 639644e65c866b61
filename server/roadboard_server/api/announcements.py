from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from roadboard_server.challenges.announcement_models import announcements_of
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors

router = APIRouter(tags=["Challenges"], route_class=CachedForVisitors)


class AnnouncementInfo(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    text: str
    is_automatic: bool = Field(description="The site wrote it, about a change that the organizers made.")
    posted_at: datetime
    corrected_at: datetime | None


class AnnouncementList(BaseModel):
    announcements: list[AnnouncementInfo]


@router.get("/challenges/{slug}/announcements")
def list_announcements(slug: str, site: CurrentSite) -> AnnouncementList:
    """Lists a challenge's announcements, newest first."""
    with site.db.read() as session:
        found = announcements_of(session, get_challenge(session, slug))
        return AnnouncementList(announcements=list(map(AnnouncementInfo.model_validate, found)))
