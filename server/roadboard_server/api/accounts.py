from datetime import datetime

from fastapi import APIRouter, BackgroundTasks, Request, Response
from pydantic import BaseModel, Field

from roadboard_server.accounts import passwords, tokens
from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.challenges import registration
from roadboard_server.challenges.organizers import challenges_of
from roadboard_server.challenges.registration import NextStep
from roadboard_server.challenges.visibility import may_see
from roadboard_server.http.cookies import mark_browser
from roadboard_server.http.dependencies import (
    SESSION_COOKIE,
    Body,
    ClientAddress,
    ClientNetwork,
    CurrentCaller,
    CurrentSite,
    RowId,
    SignedIn,
)
from roadboard_server.http.password_queue import HASHES_A_PASSWORD
from roadboard_server.teams.queries import teams_of

router = APIRouter(tags=["Accounts"])


class Address(Body):
    email: str = Field(description="The account's e-mail address.")


class NewAccount(Address):
    password: str = Field(default="", description="Your new password. Give it only on a site without e-mail.")
    code: str = Field(
        default="", description="A challenge's registration code, which admits you to it at once."
    )
    challenge: str = Field(
        default="",
        description="Without a code: the slug of the challenge whose organizers should approve you.",
    )


class SignedUp(BaseModel):
    next_step: NextStep = Field(description="What to do now: `read mail`, `await approval` or `sign in`.")


class PasswordByLink(Body):
    link: str = Field(description="The password link, or only its last part.")
    password: str = Field(description="The new password.")


class PasswordChange(Body):
    current_password: str = Field(default="", description="The password that you have now, if you have one.")
    new_password: str = Field(description="The password that replaces it.")


class Preferences(Body):
    wants_mail: bool | None = Field(
        default=None, description="Whether you get e-mails about results and organizers' decisions."
    )


class AccountInfo(BaseModel):
    email: str
    has_password: bool
    wants_mail: bool
    may_create_challenges: bool
    organizes: list[str] = Field(description="The slugs of the challenges that you organize.")
    teams: dict[str, str] = Field(description="The names of your teams, by the slug of their challenge.")


class NewToken(Body):
    name: str = Field(default="", description="A name by which you will recognize the token later.")


class Credentials(NewToken, Address):
    password: str = Field(description="The account's password.")


class Secret(BaseModel):
    token: str


class TokenInfo(BaseModel):
    id: int
    name: str
    created_at: datetime


class TokenList(BaseModel):
    tokens: list[TokenInfo]


@router.post("/accounts", status_code=202, dependencies=HASHES_A_PASSWORD)
def sign_up(
    body: NewAccount, client: ClientAddress, background: BackgroundTasks, site: CurrentSite
) -> SignedUp:
    """Creates an account.

    On a site that sends e-mail, give only `email`. You then get a link at which you choose your password. On
    a site without e-mail, also give a `password`, and either `code` or `challenge`. To enter
    another challenge, do so again with the same password.
    """
    background.add_task(send_pending_emails, site.settings, site.db)
    return SignedUp(
        next_step=registration.sign_up(site, body.email, body.password, body.code, body.challenge, client)
    )


@router.post("/password-resets", status_code=204)
def ask_for_reset(
    body: Address, network: ClientNetwork, background: BackgroundTasks, site: CurrentSite
) -> None:
    """Sends a password link by e-mail, if the address has an account.

    A site without e-mail answers 409. There, ask an organizer for a link.
    """
    background.add_task(send_pending_emails, site.settings, site.db)
    registration.ask_for_reset(site, body.email, network)


@router.post("/passwords", status_code=204, dependencies=HASHES_A_PASSWORD)
def set_password(body: PasswordByLink, caller: CurrentCaller, site: CurrentSite) -> None:
    """Sets a new password with a password link.

    This ends the account's sessions and revokes its API tokens. It also unlinks any provider that has not
    verified the account's address.
    """
    passwords.set_password_by_link(
        site.db, body.link.strip().partition("?")[0].rpartition("/")[2], body.password, caller
    )


@router.post("/tokens", status_code=201, dependencies=HASHES_A_PASSWORD)
def sign_in(body: Credentials, caller: CurrentCaller, site: CurrentSite) -> Secret:
    """Returns a new API token for an e-mail address and its password."""
    return Secret(
        token=passwords.sign_in(site.db, body.email, body.password, caller, TokenKind.API, body.name).secret
    )


@router.get("/account")
def show_account(user: SignedIn, site: CurrentSite) -> AccountInfo:
    """Returns your e-mail address, your teams, and the challenges that you organize."""
    with site.db.read() as session:
        return AccountInfo(
            email=user.email,
            has_password=user.password_hash is not None,
            wants_mail=user.wants_mail,
            may_create_challenges=user.is_organizer,
            organizes=[challenge.slug for challenge in challenges_of(session, user)],
            teams={
                team.challenge.slug: team.name
                for team in teams_of(session, user)
                if may_see(session, team.challenge)
            },
        )


@router.patch("/account", status_code=204)
def edit_account(body: Preferences, user: SignedIn, site: CurrentSite) -> None:
    """Changes your preferences."""
    with site.db.write() as session:
        if body.wants_mail is not None:
            session.get_one(User, user.id).wants_mail = body.wants_mail


@router.post("/account/password", status_code=204, dependencies=HASHES_A_PASSWORD)
def change_password(
    body: PasswordChange,
    request: Request,
    response: Response,
    caller: CurrentCaller,
    user: SignedIn,
    site: CurrentSite,
) -> None:
    """Changes your password, and signs out every other browser. API tokens keep working.

    An account without a password can set one only from a browser that has signed in within 10 minutes.
    """
    own_session = request.cookies.get(SESSION_COOKIE, "")
    marks = passwords.change_password(
        site.db, user, body.current_password, body.new_password, caller, own_session
    )
    if own_session:
        mark_browser(request, response, marks)


@router.get("/account/tokens")
def list_tokens(user: SignedIn, site: CurrentSite) -> TokenList:
    """Lists your API tokens, without their secrets."""
    with site.db.read() as session:
        own = tokens.api_tokens(session, user)
    return TokenList(tokens=[TokenInfo.model_validate(token, from_attributes=True) for token in own])


@router.post("/account/tokens", status_code=201)
def create_token(body: NewToken, user: SignedIn, site: CurrentSite) -> Secret:
    """Creates another API token. The token is shown only in this answer."""
    with site.db.write() as session:
        return Secret(token=tokens.issue_token(session, user, TokenKind.API, body.name))


@router.delete("/account/tokens/{token_id}", status_code=204)
def revoke_token(token_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Revokes one of your API tokens. It stops working at once."""
    with site.db.write() as session:
        tokens.revoke_api_token(session, user, token_id)
