"""A challenge's announcements, as a page and as an Atom feed."""

import re
from uuid import NAMESPACE_OID, uuid5

from fastapi import APIRouter, Response

from roadboard_server.challenges.announcement_models import announcements_of
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_web.rendering import Page

router = APIRouter(route_class=CachedForVisitors)

_FEED_LENGTH = 100
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@router.get("/announcements/{slug}")
def announcement_list(slug: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        challenge = get_challenge(session, slug)
        return page.render(
            "announcements/all.html", challenge=challenge, announcements=announcements_of(session, challenge)
        )


@router.get("/challenges/{slug}/announcements.atom")
def feed(slug: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        challenge = get_challenge(session, slug)
        newest = announcements_of(session, challenge, _FEED_LENGTH)
        rendered = page.render(
            "announcements/feed.xml",
            challenge=challenge,
            announcements=newest,
            updated_at=max((each.updated_at for each in newest), default=challenge.created_at),
            feed_id=uuid5(NAMESPACE_OID, f"{challenge.slug} {challenge.created_at}").urn,
        )
    text = _NOT_IN_XML.sub("", bytes(rendered.body).decode())
    return Response(text, media_type="application/atom+xml; charset=utf-8")
