"""Refuses cross-site request forgery (CSRF), by the headers in which a browser names a request's source.

The rules follow Go's `http.CrossOriginProtection`. They ask nothing of a form or a route.
"""

from collections.abc import Callable

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from roadboard_server.errors import Forbidden
from roadboard_server.http.dependencies import SESSION_COOKIE

OWN_SOURCES = ("same-origin", "none")
"""Values of Sec-Fetch-Site. The second is the user's own action."""

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_REFUSAL = (
    "This request came from another site, so nothing was changed. If you sent it from this site's own page, "
    "ask the host to set ROADBOARD_PUBLIC_URL to the address in your browser."
)


class CrossOriginProtection:
    """Stops every request that could change something and that another origin's page made a browser send."""

    def __init__(self, app: ASGIApp, answer_error: Callable[[Request, Exception], Response]) -> None:
        self._app, self._answer_error = app, answer_error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["method"] not in _SAFE_METHODS:
            request = Request(scope)
            if _is_cross_origin(request) and not _has_only_a_bearer_token(request):
                app = await run_in_threadpool(self._answer_error, request, Forbidden(_REFUSAL))
        await app(scope, receive, send)


def _is_cross_origin(request: Request) -> bool:
    headers = request.headers
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in OWN_SOURCES
    # Browsers send that header only over HTTPS and to localhost. Other clients send no Origin either.
    if "origin" not in headers:
        return False
    # A proxy may leave out X-Forwarded-Proto, or replace Host.
    host, public_url = headers.get("host"), request.app.state.site.settings.public_url
    own = (f"{request.scope['scheme']}://{host}", f"https://{host}", public_url)
    return headers["origin"].lower() not in [origin.lower() for origin in own if origin]


def _has_only_a_bearer_token(request: Request) -> bool:
    """A browser adds cookies to a forged request, but never a bearer token."""
    is_bearer = request.headers.get("authorization", "").lower().startswith("bearer ")
    return is_bearer and SESSION_COOKIE not in request.cookies
