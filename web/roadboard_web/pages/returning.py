"""The page to which a person returns after signing in."""

import re
from contextlib import suppress
from datetime import timedelta

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy.orm import Session

from roadboard_server.accounts.passwords import Access
from roadboard_server.accounts.tokens import BROWSER_SESSION
from roadboard_server.accounts.users import normal_address
from roadboard_server.errors import NotFound
from roadboard_server.http.cookies import mark_browser, sealed_cookie, set_cookie, set_sealed_cookie
from roadboard_server.http.dependencies import SESSION_COOKIE
from roadboard_server.teams.rosters import get_invitation

_COOKIE = "roadboard_next"
_KEPT_FOR = timedelta(days=7)


def local(path: str) -> str:
    # A comparison is nothing without its query.
    is_a_dead_end = path.startswith(("/sign-", "/set-password", "/forgot-password", "/compare"))
    return path if re.fullmatch(r"(/[A-Za-z0-9_-]{1,100}){1,6}", path) and not is_a_dead_end else "/"


def slug_of(session: Session, path: str) -> str:
    """The challenge that the page is about, if any."""
    part = "".join(path.split("/")[2:3])
    if path.startswith("/join/"):
        with suppress(NotFound):
            return get_invitation(session, part).team.challenge.slug
    return part


def keep(request: Request, response: Response, path: str, email: str | None = None) -> Response:
    """For someone who must wait for an organizer, whose answer cannot know where they were going."""
    if local(path) != "/":
        values = {"path": path, "email": email and normal_address(email)}
        set_sealed_cookie(request, response, _COOKIE, values, _KEPT_FOR)
    return response


def kept(request: Request, email: str, *, by_link: bool = False) -> str:
    """What was kept without an address is only for a password link: others may share the browser."""
    values = sealed_cookie(request, _COOKIE, _KEPT_FOR)
    is_theirs = values and (values["email"] == normal_address(email) if values["email"] else by_link)
    return str(values["path"]) if is_theirs else "/"


def enter(request: Request, access: Access, path: str, kept_path: str = "/") -> Response:
    response = RedirectResponse(kept_path if local(path) == "/" else path, 303)
    set_cookie(request, response, SESSION_COOKIE, access.secret, BROWSER_SESSION)
    mark_browser(request, response, access.marks)
    if kept_path != "/":
        response.delete_cookie(_COOKIE)
    return response
