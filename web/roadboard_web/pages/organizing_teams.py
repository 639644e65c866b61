"""The organizers' list of teams."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, Response

from roadboard_server.api.organizing.moderation import TeamQuery
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.overlaps import concerning, overlaps_of
from roadboard_server.organizing.team_overviews import TEAMS_PER_PAGE, find_teams, team_overviews
from roadboard_server.personal_data.address_approvals import waiting_changes
from roadboard_web.rendering import Page

router = APIRouter()


@router.get("/manage/{slug}/teams")
def teams(slug: str, query: Annotated[TeamQuery, Query()], page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        found = find_teams(context, query.q, query.team)
        pages = max(1, math.ceil(len(found) / TEAMS_PER_PAGE))
        number = min(query.page or 1, pages)
        shown = team_overviews(context, found, number)
        return page.render(
            "organizing/teams.html",
            challenge=context.challenge,
            address_changes=waiting_changes(context),
            query=query,
            matches=len(found),
            number=number,
            pages=pages,
            teams=shown,
            overlaps=concerning(overlaps_of(context), {team.id for team in shown}),
        )
