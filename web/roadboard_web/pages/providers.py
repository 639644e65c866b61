"""The way to a sign-in provider and back. A sealed cookie holds each trip's state."""

import enum
import re
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from roadboard_server.accounts import oauth, passwords
from roadboard_server.accounts.providers import Profile, Provider, get_provider
from roadboard_server.accounts.sign_in_limits import Caller
from roadboard_server.accounts.tokens import digest_of
from roadboard_server.challenges import provider_accounts
from roadboard_server.errors import Forbidden, ServiceError
from roadboard_server.http.cookies import sealed_cookie, set_sealed_cookie
from roadboard_server.http.dependencies import SESSION_COOKIE, CurrentCaller, CurrentSite
from roadboard_server.http.password_queue import HASHES_A_PASSWORD
from roadboard_server.rate_limits import RateLimit
from roadboard_server.site import Site
from roadboard_web.pages.auth import Field, form_facts
from roadboard_web.pages.returning import enter, local
from roadboard_web.rendering import Page

_PERMIT, _PERMIT_LIFE = "roadboard_may_link", timedelta(minutes=2)
_TRIP = re.compile("roadboard_trip_[0-9a-f]+")
_LIFE = timedelta(minutes=30)
_MOST_TRIPS = 3
"""At once in one browser, whose cookies must fit a request's header."""
_CALLS = RateLimit("sign-ins through a provider from this network address", 1000, timedelta(minutes=10))

router = APIRouter()


class Purpose(enum.StrEnum):
    SIGN_IN = "sign in"
    CONFIRM = "confirm"
    LINK = "link"


@router.get("/sign-in/{provider}")
async def sign_in(
    provider: str,
    page: Page,
    site: CurrentSite,
    caller: CurrentCaller,
    next: str = "/",
    confirm: bool = False,
) -> Response:
    """A link and not a form, since the pages' `form-action` also stops a form's redirect to another site."""
    chosen = get_provider(site.settings, provider)
    purpose = Purpose.CONFIRM if confirm and page.viewer else Purpose.SIGN_IN
    return await _depart(page, caller, chosen, purpose, next)


@router.post("/account/link", dependencies=HASHES_A_PASSWORD)
def check_link(
    page: Page, site: CurrentSite, caller: CurrentCaller, provider: Field = "", password: Field = ""
) -> Response:
    """Goes on by a refresh, which `form-action` allows. No provider is called in the password queue."""
    user, chosen = page.user, get_provider(site.settings, provider)
    try:
        passwords.reconfirm(site.db, user, password, caller, _session(page.request))
    except ServiceError as refusal:
        return _refuse(page, refusal, Purpose.LINK, "/account")
    url = f"/sign-in/{quote(chosen.name)}/link"
    response = page.render("accounts/provider.html", provider=chosen, url=url, error=None)
    response.headers["Refresh"] = f"0; url={url}"
    set_sealed_cookie(
        page.request, response, _PERMIT, _binding(page.request, chosen, Purpose.LINK), _PERMIT_LIFE
    )
    return response


@router.get("/sign-in/{provider}/link")
async def link(provider: str, page: Page, site: CurrentSite, caller: CurrentCaller) -> Response:
    request, chosen = page.request, get_provider(site.settings, provider)
    if sealed_cookie(request, _PERMIT, _PERMIT_LIFE) != _binding(request, chosen, Purpose.LINK):
        return RedirectResponse("/account", 303)
    response = await _depart(page, caller, chosen, Purpose.LINK, "/account")
    response.delete_cookie(_PERMIT)
    return response


@router.get("/sign-in/{provider}/callback")
async def come_back(
    provider: str, page: Page, site: CurrentSite, caller: CurrentCaller, state: str = ""
) -> Response:
    """Each provider has its own address, so that none can answer in another's name."""
    request, chosen = page.request, get_provider(site.settings, provider)
    trip = sealed_cookie(request, _cookie(state), _LIFE)
    purpose, next = Purpose(trip.get("purpose", Purpose.SIGN_IN)), trip.get("next", "/")
    try:
        if trip.get("binding") != _binding(request, chosen, purpose):
            raise Forbidden(
                "This sign-in is used or too old, or it began in another browser. Start it again."
            )
        await run_in_threadpool(_count_call, site, caller)
        profile = await oauth.fetch_profile(
            chosen, oauth.Authorization(**trip["asked"]), request.query_params
        )
        response = await run_in_threadpool(_finish, page, caller, chosen, profile, purpose, next)
    except ServiceError as refusal:
        response = await run_in_threadpool(_refuse, page, refusal, purpose, next)
    response.delete_cookie(_cookie(state))
    return response


async def _depart(page: Page, caller: Caller, provider: Provider, purpose: Purpose, next: str) -> Response:
    request = page.request
    # A provider takes only the addresses registered with it, so a forged Host gains nothing.
    home = page.site.settings.public_url or str(request.base_url).rstrip("/")
    callback = f"{home}/sign-in/{quote(provider.name)}/callback"
    try:
        await run_in_threadpool(_count_call, page.site, caller)
        url, asked = await oauth.authorize(provider, callback, ask_again=purpose is not Purpose.SIGN_IN)
    except ServiceError as refusal:
        return await run_in_threadpool(_refuse, page, refusal, purpose, next)
    response = RedirectResponse(url, 303)
    # A browser sends its oldest cookies first.
    for name in [name for name in request.cookies if _TRIP.fullmatch(name)][: 1 - _MOST_TRIPS]:
        response.delete_cookie(name)
    trip: dict[str, object] = {"asked": asdict(asked), "purpose": purpose, "next": local(next)}
    trip["binding"] = _binding(request, provider, purpose)
    set_sealed_cookie(request, response, _cookie(asked.state), trip, _LIFE)
    return response


def _finish(
    page: Page, caller: Caller, provider: Provider, profile: Profile, purpose: Purpose, next: str
) -> Response:
    site, request = page.site, page.request
    if purpose is Purpose.LINK:
        provider_accounts.link(site, provider, profile, _session(request))
        return RedirectResponse(next, 303)
    if purpose is Purpose.CONFIRM:
        return enter(
            request, provider_accounts.confirm(site, provider, profile, caller, _session(request)), next
        )
    return enter(request, provider_accounts.sign_in(site, provider, profile, caller), next)


def _refuse(page: Page, refusal: ServiceError, purpose: Purpose, next: str) -> Response:
    if purpose is Purpose.SIGN_IN:
        return page.render_refusal(
            "accounts/sign_in.html", refusal, email="", is_about_provider=True, **form_facts(page, next)
        )
    return page.render_refusal("accounts/provider.html", refusal, next="/account")


def _binding(request: Request, provider: Provider, purpose: Purpose) -> dict[str, str]:
    """What must stay the same until the trip ends. One from inside an account belongs to its session."""
    session = "" if purpose is Purpose.SIGN_IN else digest_of(_session(request))
    return {"provider": provider.name, "session": session}


def _cookie(state: str) -> str:
    """A cookie opens only under the name that it was sealed for, so finding it proves the state."""
    return f"roadboard_trip_{digest_of(state)}"


def _session(request: Request) -> str:
    return request.cookies.get(SESSION_COOKIE, "")


def _count_call(site: Site, caller: Caller) -> None:
    with site.db.write() as session:
        _CALLS.spend(session, caller.network)
