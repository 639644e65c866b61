from fastapi import APIRouter
from pydantic import BaseModel

from roadboard_server.api.accounts import Address
from roadboard_server.challenges.organizers import organizers_of
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.organizing import accounts, co_organizers
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.organizer_invitations import invite_organizer, invited_addresses
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: people"])


class OrganizerList(BaseModel):
    organizers: list[str]
    invited: list[str]
    """Those who have not answered yet."""


class WaitingList(BaseModel):
    accounts: list[accounts.WaitingAccount]


class Link(BaseModel):
    link: str


class Code(BaseModel):
    code: str


@router.get("/organizers")
def list_organizers(slug: str, user: SignedIn, site: CurrentSite) -> OrganizerList:
    """Their addresses."""
    with organizer_read(site, user, slug) as context:
        return OrganizerList(
            organizers=[each.email for each in organizers_of(context.session, context.challenge)],
            invited=invited_addresses(context),
        )


@router.post("/organizers", status_code=204)
def send_organizer_invitation(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Invites an account. If it accepts within 7 days, it has all of your power, hidden labels included."""
    with organizer_write(site, user, slug) as context:
        invite_organizer(context, body.email)


@router.post("/organizers/remove", status_code=204)
def remove_organizer(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Removes any organizer but the last, or revokes an invitation."""
    with organizer_write(site, user, slug) as context:
        co_organizers.remove_organizer(context, body.email)


@router.get("/accounts")
def list_waiting_accounts(slug: str, user: SignedIn, site: CurrentSite) -> WaitingList:
    """Those that have asked to take part in this challenge, and wait for approval."""
    with organizer_read(site, user, slug) as context:
        return WaitingList(accounts=accounts.waiting_accounts(context))


@router.post("/accounts/approve", status_code=204)
def approve_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Admits it to this challenge."""
    with organizer_write(site, user, slug) as context:
        accounts.decide_on_account(context, body.email, True)


@router.post("/accounts/reject", status_code=204)
def reject_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Ends its request. An account that has never been admitted anywhere is deleted."""
    with organizer_write(site, user, slug) as context:
        accounts.decide_on_account(context, body.email, False)


@router.post("/accounts/reset-link", status_code=201)
def make_reset_link(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> Link:
    """On a site without mail, for a participant who is no organizer and is only in your challenges."""
    with organizer_write(site, user, slug) as context:
        return Link(link=accounts.reset_link(context, body.email))


@router.post("/registration-code", status_code=201)
def renew_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> Code:
    """On a site without mail, whoever has it needs no approval. It replaces the one before."""
    with organizer_write(site, user, slug) as context:
        return Code(code=accounts.renew_registration_code(context))


@router.delete("/registration-code", status_code=204)
def revoke_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Accounts that it has admitted stay."""
    with organizer_write(site, user, slug) as context:
        accounts.revoke_registration_code(context)
