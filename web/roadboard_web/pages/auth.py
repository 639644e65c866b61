"""Signing up, in and out, and password links. These forms work without JavaScript."""

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, BackgroundTasks, Form, Request, Response
from fastapi.responses import RedirectResponse

from roadboard_server.accounts import passwords
from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.models import TokenKind
from roadboard_server.accounts.tokens import BROWSER_SESSION, revoke_token
from roadboard_server.challenges import registration
from roadboard_server.challenges.registration import NextStep, challenges_to_ask
from roadboard_server.errors import ServiceError
from roadboard_server.http.cookies import mark_browser, set_cookie
from roadboard_server.http.dependencies import SESSION_COOKIE, ClientAddress, CurrentCaller, CurrentSite
from roadboard_server.http.password_queue import HASHES_A_PASSWORD
from roadboard_server.site import Site
from roadboard_web.rendering import Page

Field = Annotated[str, Form()]

router = APIRouter()


@router.get("/sign-in")
def sign_in_form(page: Page, next: str = "/") -> Response:
    return page.render("accounts/sign_in.html", next=_local(next), email="", error=None)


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
        return page.render_refusal("accounts/sign_in.html", refusal, next=_local(next), email=email)
    return _enter(page.request, access, next)


@router.post("/sign-out")
def sign_out(page: Page, site: CurrentSite) -> Response:
    response = RedirectResponse("/", 303)
    if page.viewer:
        with site.db.write() as session:
            revoke_token(session, page.request.cookies[SESSION_COOKIE])
        response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/sign-up")
def sign_up_form(page: Page, site: CurrentSite, next: str = "/") -> Response:
    values = {"email": "", "code": "", "slug": "".join(next.split("/")[2:3]), "titles": _titles(site)}
    return page.render("accounts/sign_up.html", next=_local(next), error=None, **values)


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
        step = registration.sign_up(site, email, password, code, challenge, client, _local(next))
    except ServiceError as refusal:
        values = {"email": email, "code": code, "slug": challenge, "titles": _titles(site)}
        return page.render_refusal("accounts/sign_up.html", refusal, next=_local(next), **values)
    if step is NextStep.SIGN_IN:
        return sign_in(page, site, caller, email, password, next)
    background.add_task(send_pending_emails, site.settings, site.db)
    return page.render("accounts/next_step.html", step=step, email=email, next=_local(next))


@router.get("/forgot-password")
def reset_form(page: Page) -> Response:
    return page.render("accounts/forgot_password.html", email="", error=None)


@router.post("/forgot-password")
def ask_for_reset(
    page: Page, site: CurrentSite, client: ClientAddress, background: BackgroundTasks, email: Field = ""
) -> Response:
    try:
        registration.ask_for_reset(site, email, client)
    except ServiceError as refusal:
        return page.render_refusal("accounts/forgot_password.html", refusal, email=email)
    background.add_task(send_pending_emails, site.settings, site.db)
    return page.render("accounts/next_step.html", step="reset", email=email)


@router.get("/set-password/{secret}")
def password_form(secret: str, page: Page, site: CurrentSite, next: str = "/") -> Response:
    """Uses nothing up, since mail scanners follow links."""
    with site.db.read() as session:
        email = passwords.link_owner(session, secret).email
    return page.render("accounts/set_password.html", email=email, next=_local(next), error=None)


@router.post("/set-password/{secret}", dependencies=HASHES_A_PASSWORD)
def set_password(
    secret: str, page: Page, site: CurrentSite, caller: CurrentCaller, password: Field = "", next: Field = "/"
) -> Response:
    with site.db.read() as session:
        email = passwords.link_owner(session, secret).email
    try:
        access = passwords.set_password_by_link(site.db, secret, password, caller)
    except ServiceError as refusal:
        return page.render_refusal("accounts/set_password.html", refusal, email=email, next=_local(next))
    return _enter(page.request, access, next)


def ask_to_sign_in(request: Request) -> Response:
    return RedirectResponse(f"/sign-in?{urlencode({'next': request.scope['path']})}", 303)


def _local(path: str) -> str:
    # A comparison is nothing without its query.
    is_a_dead_end = path.startswith(("/sign-", "/set-password", "/forgot-password", "/compare"))
    return path if re.fullmatch(r"(/[A-Za-z0-9_-]{1,100}){1,6}", path) and not is_a_dead_end else "/"


def _titles(site: Site) -> dict[str, str]:
    with site.db.read() as session:
        return {challenge.slug: challenge.title for challenge in challenges_to_ask(session)}


def _enter(request: Request, access: passwords.Access, next: str) -> Response:
    response = RedirectResponse(_local(next), 303)
    set_cookie(request, response, SESSION_COOKIE, access.secret, BROWSER_SESSION)
    mark_browser(request, response, access.marks)
    return response
