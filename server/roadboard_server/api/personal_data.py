from datetime import datetime
from typing import Any

from fastapi import APIRouter, BackgroundTasks, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import cancel_change
from roadboard_server.accounts.mail import send_pending_emails
from roadboard_server.accounts.models import User
from roadboard_server.accounts.passwords import reconfirm
from roadboard_server.accounts.users import normal_address
from roadboard_server.errors import Conflict, NotFound, NotSignedIn
from roadboard_server.http.dependencies import SESSION_COOKIE, Body, CurrentCaller, CurrentSite, SignedIn
from roadboard_server.http.password_queue import HASHES_A_PASSWORD
from roadboard_server.personal_data import addresses, erasure
from roadboard_server.personal_data.address_approvals import still_to_approve
from roadboard_server.personal_data.export import export
from roadboard_server.personal_data.mailboxes import lock_all_challenges

router = APIRouter(prefix="/account", tags=["Accounts"])


class Proof(Body):
    password: str = Field(
        default="",
        description="Your password. An account that has none must use a browser that has just signed in.",
    )


class NewAddress(Proof):
    email: str = Field(description="The new address.")


class Deletion(Proof):
    email: str = Field(default="", description="If given, only the account with this address is deleted.")


class AddressLink(Body):
    link: str = Field(description="The link that was mailed to the new address, or only its last part.")


class PendingAddress(BaseModel):
    email: str
    is_mailed: bool = Field(description="A link was sent to it. Otherwise it waits for approval.")
    still_to_approve: list[str] = Field(
        description="The slugs of the challenges whose organizers must approve it. If it is not mailed and "
        "there are none, only the site's host can change the address."
    )
    expires_at: datetime


class Outlook(BaseModel):
    consequences: list[str]
    only_organizer_of: list[str] = Field(
        description="The slugs of the challenges that must first get another organizer, or be deleted."
    )


@router.get("/data")
def download_own_data(response: Response, user: SignedIn, site: CurrentSite) -> dict[str, Any]:
    """Returns all that the site has stored about you, without secrets."""
    response.headers["Content-Disposition"] = 'attachment; filename="my-data.json"'
    with site.db.read() as session:
        return export(session, user)


@router.post("/address", status_code=202, dependencies=HASHES_A_PASSWORD)
def ask_for_new_address(
    body: NewAddress,
    request: Request,
    background: BackgroundTasks,
    caller: CurrentCaller,
    user: SignedIn,
    site: CurrentSite,
) -> PendingAddress:
    """Asks to change your address. The answer is the same whether or not the new one has an account.

    A site with e-mail sends a link to the new address. On a site without, the organizers of each of your
    challenges must approve it.
    """
    reconfirm(site.db, user, body.password, caller, request.cookies.get(SESSION_COOKIE, ""))
    addresses.ask_for_change(site, user, body.email)
    background.add_task(send_pending_emails, site.settings, site.db)
    return show_new_address(user, site)


@router.get("/address")
def show_new_address(user: SignedIn, site: CurrentSite) -> PendingAddress:
    """Returns the new address that waits for its confirmation."""
    with site.db.read() as session:
        if pending := pending_address(session, user):
            return pending
    raise NotFound("No new address is waiting.")


@router.delete("/address", status_code=204)
def cancel_new_address(user: SignedIn, site: CurrentSite) -> None:
    """Takes that request back."""
    with site.db.write() as session:
        cancel_change(session, user)


@router.post("/address/confirm", status_code=204)
def confirm_new_address(body: AddressLink, user: SignedIn, site: CurrentSite) -> None:
    """Changes your address to the one that got the link. Your teams, quota and tokens stay."""
    addresses.confirm_change(site, user, body.link)


@router.get("/deletion")
def preview_deletion(user: SignedIn, site: CurrentSite) -> Outlook:
    """Says what deleting your account would do, and what stands in the way."""
    with site.db.read() as session:
        return Outlook(
            consequences=[*erasure.consequences(session, user, user)],
            only_organizer_of=[each.slug for each in erasure.only_organizer_of(session, user)],
        )


@router.post("/deletion", status_code=204, dependencies=HASHES_A_PASSWORD)
def delete_account(
    body: Deletion,
    request: Request,
    response: Response,
    caller: CurrentCaller,
    user: SignedIn,
    site: CurrentSite,
) -> None:
    """Deletes your account for good, and erases your address everywhere in the database.

    Your teams keep their submissions and ranks. A new account with your address gets your quota as it stands.
    """
    if body.email and normal_address(body.email) != user.email:
        raise Conflict(f"You are now signed in as {user.email}, so nothing was deleted.")
    reconfirm(site.db, user, body.password, caller, request.cookies.get(SESSION_COOKIE, ""))
    with site.db.write(is_slow=True) as session:
        lock_all_challenges(session)
        if (own := session.get(User, user.id)) is None:
            raise NotSignedIn("This account is deleted already.")
        erasure.erase(site, session, own, own)
    response.delete_cookie(SESSION_COOKIE)


def pending_address(session: Session, user: User) -> PendingAddress | None:
    if (change := addresses.pending_change(session, user)) is None:
        return None
    return PendingAddress(
        email=change.email,
        is_mailed=bool(change.link_digest),
        still_to_approve=[each.slug for each in still_to_approve(session, change)],
        expires_at=change.expires_at,
    )
