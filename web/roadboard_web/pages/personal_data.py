"""Changing one's address and deleting one's account. Their forms go to the API, through static/forms.js."""

from typing import Any

from fastapi import APIRouter, Response

from roadboard_server.api.personal_data import pending_address
from roadboard_server.errors import NotFound
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.personal_data import erasure
from roadboard_server.personal_data.addresses import change_of_link
from roadboard_web.pages.auth import reconfirm_facts
from roadboard_web.rendering import Page

router = APIRouter(prefix="/account")


@router.get("/address")
def address_form(page: Page) -> Response:
    return page.render("accounts/address.html", error=None, **_address_facts(page))


@router.get("/address/{secret}")
def address_link(secret: str, page: Page, site: CurrentSite) -> Response:
    """Uses nothing up, since mail scanners follow links."""
    try:
        with site.db.read() as session:
            email = change_of_link(session, page.user, secret).email
    except NotFound as refusal:
        return page.render_refusal("accounts/address.html", refusal, **_address_facts(page))
    return page.render("accounts/confirm_address.html", email=email, secret=secret)


@router.get("/delete")
def deletion_form(page: Page, site: CurrentSite) -> Response:
    facts = reconfirm_facts(page)
    with site.db.read() as session:
        return page.render(
            "accounts/delete.html",
            consequences=[*erasure.consequences(session, page.user, page.user)],
            in_the_way=erasure.only_organizer_of(session, page.user),
            **facts,
        )


def _address_facts(page: Page) -> dict[str, Any]:
    facts = reconfirm_facts(page)
    with page.site.db.read() as session:
        return facts | {"pending": pending_address(session, page.user)}
