"""What holds for every request and response."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadboard_server.accounts.tokens import SECRET_PATTERN
from roadboard_server.http.dependencies import has_credentials

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_WAYS_IN = ("/sign-in", "/sign-up", "/forgot-password", "/set-password")


def is_private(scope: Scope) -> bool:
    """Whether the answer, or what is typed into it, is not for the next person at this browser."""
    request, path = HTTPConnection(scope), scope["path"]
    if path.startswith("/static/"):
        return False
    holds_a_secret = path.startswith(_WAYS_IN) or SECRET_PATTERN.search(path) is not None
    return has_credentials(request) or holds_a_secret or scope["method"] not in ("GET", "HEAD")


def add_safety_headers(headers: MutableHeaders, scope: Scope) -> None:
    headers.update(_HEADERS)
    if is_private(scope):
        headers["Cache-Control"] = "no-store"  # Back shows a stored page without asking, even under no-cache.
    # What a response holds depends on who asks, so no proxy may keep it.
    headers.setdefault("Cache-Control", "private, no-cache")


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                add_safety_headers(MutableHeaders(scope=message), scope)
            await send(message)

        await self._app(scope, receive, send_with_headers)
