"""The challenge list, and a challenge."""

from fastapi import APIRouter, Response

from roadboard_server.challenges.queries import all_challenges, get_challenge
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_web.rendering import Page

router = APIRouter(route_class=CachedForVisitors)


@router.get("/")
def challenge_list(page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        return page.render("challenges.html", challenges=all_challenges(session))


@router.get("/challenges/{slug}")
def challenge(slug: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        found = get_challenge(session, slug)
        tracks = list({split.track.name: split.track for split in found.splits}.values())
        given = {metric for split in found.splits for metric in split.ranking.defined}
        metrics = {track.name: [metric for metric in track.metrics if metric in given] for track in tracks}
        return page.render("challenge.html", challenge=found, tracks=tracks, metrics=metrics)
