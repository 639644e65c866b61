"""Tells the code behind every route who is asking, so that no route has to think of drafts."""

from functools import partial

from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy.orm import Session
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import token_owner
from roadboard_server.challenges.visibility import viewed_by
from roadboard_server.http.dependencies import SESSION_COOKIE


class HideDrafts:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with viewed_by(partial(_viewer, scope)):
            await self._app(scope, receive, send)


def _viewer(scope: Scope, session: Session) -> User | None:
    """Asked only when a draft comes up."""
    request = HTTPConnection(scope)
    scheme, secret = get_authorization_scheme_param(request.headers.get("Authorization"))
    if scheme.lower() == "bearer":
        return token_owner(session, secret, TokenKind.API)
    cookie = request.cookies.get(SESSION_COOKIE)
    return token_owner(session, cookie, TokenKind.BROWSER) if cookie else None
