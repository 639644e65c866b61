from fastapi import APIRouter

from roadboard_server.dashboard import Dashboard, dashboard_of
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.organizing.context import organizer_read

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: teams and submissions"])


@router.get("/overview")
def show_overview(slug: str, user: SignedIn, site: CurrentSite) -> Dashboard:
    """Returns what waits for the organizers, the teams' activity, and the state of the queue."""
    with organizer_read(site, user, slug) as context:
        return dashboard_of(context)
