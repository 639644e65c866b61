from fastapi import APIRouter
from pydantic import BaseModel

from roadboard_server.api.accounts import Address
from roadboard_server.api.dependencies import CurrentSite, SignedIn
from roadboard_server.challenges.organizers import organizers_of
from roadboard_server.organizing import co_organizers, people
from roadboard_server.organizing.desk import changing, reading
from roadboard_server.organizing.organizer_invitations import invite_organizer, invited_addresses

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: people"])


class OrganizerList(BaseModel):
    organizers: list[str]
    invited: list[str]
    """Those who have not answered yet."""


class WaitingList(BaseModel):
    accounts: list[people.WaitingAccount]


class Link(BaseModel):
    link: str


class Code(BaseModel):
    code: str


@router.get("/organizers")
def list_organizers(slug: str, user: SignedIn, site: CurrentSite) -> OrganizerList:
    """Their addresses."""
    with reading(site, user, slug) as desk:
        return OrganizerList(
            organizers=[each.email for each in organizers_of(desk.session, desk.challenge)],
            invited=invited_addresses(desk),
        )


@router.post("/organizers", status_code=204)
def send_organizer_invitation(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Invites an account. If it accepts within 7 days, it has all of your power, hidden labels included."""
    with changing(site, user, slug) as desk:
        invite_organizer(desk, body.email)


@router.post("/organizers/remove", status_code=204)
def remove_organizer(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Removes any organizer but the last, or revokes an invitation."""
    with changing(site, user, slug) as desk:
        co_organizers.remove_organizer(desk, body.email)


@router.get("/accounts")
def list_waiting_accounts(slug: str, user: SignedIn, site: CurrentSite) -> WaitingList:
    """Those that have asked to take part in this challenge, and wait for approval."""
    with reading(site, user, slug) as desk:
        return WaitingList(accounts=people.waiting_accounts(desk))


@router.post("/accounts/approve", status_code=204)
def approve_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Admits it to this challenge."""
    with changing(site, user, slug) as desk:
        people.decide_on_account(desk, body.email, True)


@router.post("/accounts/reject", status_code=204)
def reject_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Ends its request. An account that has never been admitted anywhere is deleted."""
    with changing(site, user, slug) as desk:
        people.decide_on_account(desk, body.email, False)


@router.post("/accounts/reset-link", status_code=201)
def make_reset_link(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> Link:
    """On a site without mail, for a participant who is no organizer and is only in your challenges."""
    with changing(site, user, slug) as desk:
        return Link(link=people.reset_link(desk, body.email))


@router.post("/registration-code", status_code=201)
def renew_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> Code:
    """On a site without mail, whoever has it needs no approval. It replaces the one before."""
    with changing(site, user, slug) as desk:
        return Code(code=people.renew_registration_code(desk))


@router.delete("/registration-code", status_code=204)
def revoke_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Accounts that it has admitted stay."""
    with changing(site, user, slug) as desk:
        people.revoke_registration_code(desk)
