"""For people without a password: their linked accounts, and logging a command in from a browser."""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from roadboard_server.accounts import device_logins
from roadboard_server.accounts.identities import LinkedAccount, linked_accounts
from roadboard_server.challenges import provider_accounts
from roadboard_server.http.dependencies import (
    SESSION_COOKIE,
    Body,
    ClientNetwork,
    CurrentSite,
    RowId,
    SignedIn,
)

router = APIRouter(tags=["Accounts"])


class LinkedAccounts(BaseModel):
    identities: list[LinkedAccount]


class NewLogin(Body):
    name: str = Field(default="", description="The name of the token that the login will get.")


class WaitingLogin(BaseModel):
    secret: str = Field(description="With which the program asks for its token. Show it to no one.")
    code: str = Field(description="What the person types in.")
    link: str = Field(description="The page on which they do so.")


class LoginCode(Body):
    code: str = Field(description="The code that the program shows.")


class LoginSecret(Body):
    secret: str = Field(description="From the answer that began the login.")


class LoginOutcome(BaseModel):
    token: str | None = Field(description="The API token, or null until the login is approved.")


@router.get("/account/identities")
def list_identities(user: SignedIn, site: CurrentSite) -> LinkedAccounts:
    """Lists the accounts at other providers with which you can sign in.

    Linking one needs a browser, and is done on the account page.
    """
    with site.db.read() as session:
        return LinkedAccounts(identities=linked_accounts(site.settings, session, user))


@router.delete("/account/identities/{identity_id}", status_code=204)
def unlink_identity(identity_id: RowId, request: Request, user: SignedIn, site: CurrentSite) -> None:
    """Unlinks one of them, and signs out every other browser. Your last way to sign in cannot be unlinked."""
    provider_accounts.unlink(site, user, identity_id, request.cookies.get(SESSION_COOKIE, ""))


@router.post("/logins", status_code=201)
def begin_login(body: NewLogin, network: ClientNetwork, site: CurrentSite) -> WaitingLogin:
    """Begins a login that needs no password, as `roadboard login --browser` does. It lasts 15 minutes."""
    with site.db.write() as session:
        secret, code = device_logins.begin(session, body.name, network)
    return WaitingLogin(secret=secret, code=code, link=site.settings.link("/device"))


@router.post("/logins/approve", status_code=204)
def approve_login(body: LoginCode, user: SignedIn, site: CurrentSite) -> None:
    """Lets the program that shows this code have an API token of yours."""
    device_logins.approve(site.db, user, body.code)


@router.post("/logins/token")
def collect_token(body: LoginSecret, site: CurrentSite) -> LoginOutcome:
    """Returns the token of an approved login, once. Ask every few seconds until it is there."""
    return LoginOutcome(token=device_logins.collect(site.db, body.secret))
