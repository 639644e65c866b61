"""What routes are given: the site, the person behind a request, and checked values."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict
from starlette.requests import HTTPConnection

from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.sign_in_limits import Caller
from roadboard_server.accounts.tokens import token_owner
from roadboard_server.errors import NotSignedIn
from roadboard_server.http.body_limit import SMALL_BODY_BYTES
from roadboard_server.http.cookies import KNOWN_BROWSER_COOKIE
from roadboard_server.networks import network_digest
from roadboard_server.site import Site

SESSION_COOKIE = "roadboard_session"

_bearer = HTTPBearer(auto_error=False, description="An API token, from the account page.")

LARGEST_ID = 2**31 - 1
RowId = Annotated[int, Path(ge=1, le=LARGEST_ID)]
PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


class Body(BaseModel):
    # A length limit also makes pydantic refuse half of a surrogate pair, which no encoder takes.
    model_config = ConfigDict(extra="forbid", str_max_length=SMALL_BODY_BYTES)


async def _client_address(request: Request) -> str:
    return request.client.host if request.client else ""


ClientAddress = Annotated[str, Depends(_client_address)]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]


async def _client_network(address: ClientAddress, site: CurrentSite) -> str:
    return network_digest(site.secret_key, address)


ClientNetwork = Annotated[str, Depends(_client_network)]
"""What rate limits count by. It may be stored."""


async def _caller(request: Request, network: ClientNetwork, site: CurrentSite) -> Caller:
    return Caller(site.secret_key, network, request.cookies.get(KNOWN_BROWSER_COOKIE, ""))


CurrentCaller = Annotated[Caller, Depends(_caller)]


def has_credentials(request: HTTPConnection) -> bool:
    """Valid or not."""
    return SESSION_COOKIE in request.cookies or "Authorization" in request.headers


def browser_user(request: Request, site: CurrentSite) -> User | None:
    if secret := request.cookies.get(SESSION_COOKIE):
        with site.db.read() as session:
            return token_owner(session, secret, TokenKind.BROWSER)
    return None


def _viewer(
    request: Request,
    site: CurrentSite,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> User | None:
    if bearer is not None:
        with site.db.read() as session:
            if user := token_owner(session, bearer.credentials, TokenKind.API):
                return user
        raise NotSignedIn("This API token is not valid.")
    return browser_user(request, site)


Viewer = Annotated[User | None, Depends(_viewer)]


async def _signed_in(viewer: Viewer) -> User:
    if viewer is None:
        raise NotSignedIn("Sign in, or send the header `Authorization: Bearer TOKEN`.")
    return viewer


SignedIn = Annotated[User, Depends(_signed_in)]
