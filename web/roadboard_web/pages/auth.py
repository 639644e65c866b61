"""Signing up, in and out, and password links. These forms work without JavaScript."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, BackgroundTasks, Form, Request, Response
from fastapi.responses import RedirectResponse

from roadboard_server.accounts import passwords
from roadboard_server.accounts.identities import identities_of, linked_accounts
from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.mailboxes import mailbox_of
from roadboard_server.accounts.models import TokenKind
from roadboard_server.accounts.providers import providers_of
from roadboard_server.accounts.tokens import is_fresh_session, revoke_token
from roadboard_server.challenges import registration
from roadboard_server.challenges.registration import NextStep, challenges_to_ask
from roadboard_server.errors import Invalid, NotFound, ServiceError
from roadboard_server.http.dependencies import (
    SESSION_COOKIE,
    ClientAddress,
    ClientNetwork,
    CurrentCaller,
    CurrentSite,
)
from roadboard_server.http.password_queue import HASHES_A_PASSWORD
from roadboard_server.site import Site
from roadboard_web.pages.returning import enter, keep, kept, local, slug_of
from roadboard_web.rendering import Page

Field = Annotated[str, Form()]

router = APIRouter()


@router.get("/sign-in")
def sign_in_form(page: Page, next: str = "/") -> Response:
    return page.render("accounts/sign_in.html", email="", error=None, **form_facts(page, next))


@router.post("/sign-in", dependencies=HASHES_A_PASSWORD)
def sign_in(
    page: Page,
    site: CurrentSite,
    caller: CurrentCaller,
    email: Field = "",
    password: Field = "",
    next: Field = "/",
) -> Response:
    try:
        access = passwords.sign_in(site.db, email, password, caller, TokenKind.BROWSER)
    except ServiceError as refusal:
        return page.render_refusal("accounts/sign_in.html", refusal, email=email, **form_facts(page, next))
    return enter(page.request, access, next, kept(page.request, email))


@router.post("/sign-out")
def sign_out(page: Page, site: CurrentSite) -> Response:
    """Ends the session that the browser has now, whichever one the page was made for."""
    response = RedirectResponse("/", 303)
    if page.viewer:
        with site.db.write() as session:
            revoke_token(session, page.request.cookies[SESSION_COOKIE])
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/sign-up")
def sign_up_form(page: Page, site: CurrentSite, next: str = "/") -> Response:
    values = {"email": "", "code": "", **_choice(site, "", next)}
    return page.render("accounts/sign_up.html", error=None, **values, **form_facts(page, next))


@router.post("/sign-up", dependencies=HASHES_A_PASSWORD)
def sign_up(
    page: Page,
    site: CurrentSite,
    client: ClientAddress,
    caller: CurrentCaller,
    background: BackgroundTasks,
    email: Field = "",
    password: Field = "",
    code: Field = "",
    challenge: Field = "",
    next: Field = "/",
) -> Response:
    try:
        step = registration.sign_up(site, email, password, code, challenge, client, local(next))
    except registration.Repeated as repeated:
        step = repeated.step
    except ServiceError as refusal:
        values = {"email": email, "code": code, **_choice(site, challenge, next)}
        return page.render_refusal("accounts/sign_up.html", refusal, **values, **form_facts(page, next))
    if step is NextStep.SIGN_IN:
        return sign_in(page, site, caller, email, password, next)
    background.add_task(send_pending_emails, site.settings, site.db)
    response = _next_step(page, step, email, next)
    return keep(page.request, response, next, email) if step is NextStep.AWAIT_APPROVAL else response


@router.get("/forgot-password")
def reset_form(page: Page, site: CurrentSite, next: str = "/") -> Response:
    response = page.render("accounts/forgot_password.html", email="", next=local(next), error=None)
    return response if site.settings.smtp_url else keep(page.request, response, next)


@router.post("/forgot-password")
def ask_for_reset(
    page: Page,
    site: CurrentSite,
    network: ClientNetwork,
    background: BackgroundTasks,
    email: Field = "",
    next: Field = "/",
) -> Response:
    try:
        registration.ask_for_reset(site, email, network, local(next))
    except ServiceError as refusal:
        return page.render_refusal("accounts/forgot_password.html", refusal, email=email, next=local(next))
    background.add_task(send_pending_emails, site.settings, site.db)
    return _next_step(page, "reset", email, next)


@router.get("/set-password/{secret}")
def password_form(secret: str, page: Page, site: CurrentSite, next: str = "/") -> Response:
    """Uses nothing up, since mail scanners follow links."""
    try:
        values = _link_facts(site, secret)
    except NotFound as refusal:
        return _offer_new_link(page, refusal, next)
    return page.render("accounts/set_password.html", next=local(next), error=None, **values)


@router.post("/set-password/{secret}", dependencies=HASHES_A_PASSWORD)
def set_password(
    secret: str, page: Page, site: CurrentSite, caller: CurrentCaller, password: Field = "", next: Field = "/"
) -> Response:
    try:
        values = _link_facts(site, secret)
        access = passwords.set_password_by_link(site.db, secret, password, caller)
    except NotFound as refusal:
        return _offer_new_link(page, refusal, next)
    except Invalid as refusal:
        return page.render_refusal("accounts/set_password.html", refusal, next=local(next), **values)
    return enter(page.request, access, next, kept(page.request, values["email"], by_link=True))


@router.get("/device")
def device_form(page: Page) -> Response:
    """The code is never in the address, so that a link from a stranger cannot fill it in."""
    return page.render("accounts/device.html", email=page.user.email)


def ask_to_sign_in(request: Request) -> Response:
    return RedirectResponse(f"/sign-in?{urlencode({'next': request.scope['path']})}", 303)


def form_facts(page: Page, next: str) -> dict[str, Any]:
    """For the forms that sign in and up."""
    return {"next": local(next), "providers": providers_of(page.site.settings)}


def reconfirm_facts(page: Page) -> dict[str, Any]:
    """For a page that includes accounts/reconfirm.html. Call it outside of a transaction."""
    with page.site.db.read() as session:
        return {
            "identities": linked_accounts(page.site.settings, session, page.user),
            "is_fresh": is_fresh_session(session, page.user, page.request.cookies[SESSION_COOKIE]),
        }


def _choice(site: Site, slug: str, next: str) -> dict[str, object]:
    with site.db.read() as session:
        titles = {challenge.slug: challenge.title for challenge in challenges_to_ask(session)}
        return {"titles": titles, "slug": slug or slug_of(session, local(next))}


def _next_step(page: Page, step: str, email: str, next: str) -> Response:
    values = {"email": email, "mailbox": mailbox_of(email.strip()), "next": local(next)}
    return page.render("accounts/next_step.html", step=step, **values)


def _offer_new_link(page: Page, refusal: NotFound, next: str) -> Response:
    values = {"email": "", "next": local(next), "is_expired": True}
    return page.render_refusal("accounts/forgot_password.html", refusal, **values)


def _link_facts(site: Site, secret: str) -> dict[str, Any]:
    with site.db.read() as session:
        user = passwords.link_owner(session, secret)
        return {"email": user.email, "has_identities": bool(identities_of(session, user))}
