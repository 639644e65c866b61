from fastapi import APIRouter
from pydantic import BaseModel, Field

from roadboard_server.api.accounts import Address
from roadboard_server.challenges.organizers import organizers_of
from roadboard_server.errors import concerning
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.organizing import accounts, co_organizers, reset_links
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.organizer_invitations import invite_organizer, invited_addresses
from roadboard_server.organizing.transactions import organizer_write
from roadboard_server.previews.consequences import Consequence, Kind
from roadboard_server.previews.setup_changes import tell

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: people"], route_class=WithPreview)


class OrganizerList(BaseModel):
    organizers: list[str]
    invited: list[str] = Field(description="Those who are invited and have not answered yet.")


class WaitingList(BaseModel):
    accounts: list[accounts.WaitingAccount]


class Link(BaseModel):
    link: str


class ResetLinkList(BaseModel):
    links: list[reset_links.OpenResetLink]


class Code(BaseModel):
    code: str


@router.get("/organizers")
def list_organizers(slug: str, user: SignedIn, site: CurrentSite) -> OrganizerList:
    """Lists the e-mail addresses of the challenge's organizers."""
    with organizer_read(site, user, slug) as context:
        return OrganizerList(
            organizers=[each.email for each in organizers_of(context.session, context.challenge)],
            invited=invited_addresses(context),
        )


@router.post("/organizers", status_code=204)
def send_organizer_invitation(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Invites an existing account to be a co-organizer.

    If they accept within 7 days, they can do all that you can, and see the hidden ground truth.
    """
    with organizer_write(site, user, slug) as context, concerning("email"):
        invite_organizer(context, body.email)


@router.post("/organizers/remove", status_code=204)
def remove_organizer(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Removes an organizer, or revokes an invitation. The last organizer cannot be removed."""
    with organizer_write(site, user, slug) as context:
        co_organizers.remove_organizer(context, body.email)


@router.get("/accounts")
def list_waiting_accounts(slug: str, user: SignedIn, site: CurrentSite) -> WaitingList:
    """Lists the accounts that are waiting for admission to the challenge, on a site without e-mail."""
    with organizer_read(site, user, slug) as context:
        return WaitingList(accounts=accounts.waiting_accounts(context))


@router.post("/accounts/approve", status_code=204)
def approve_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Admits a waiting account to the challenge."""
    with organizer_write(site, user, slug) as context:
        accounts.decide_on_account(context, body.email, True)


@router.post("/accounts/reject", status_code=204)
def reject_account(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Rejects a request for admission. An account that was never admitted to any challenge is deleted."""
    with organizer_write(site, user, slug) as context:
        accounts.decide_on_account(context, body.email, False)


@router.post("/accounts/reset-link", status_code=201)
def make_reset_link(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> Link:
    """Creates a password link for a participant, on a site without e-mail.

    The participant must not be an organizer, and must take part only in challenges that you organize.
    """
    with organizer_write(site, user, slug) as context:
        return Link(link=reset_links.make_link(context, body.email))


@router.get("/accounts/reset-links")
def list_reset_links(slug: str, user: SignedIn, site: CurrentSite) -> ResetLinkList:
    """Lists the accounts with a working password link from this challenge's organizers."""
    with organizer_read(site, user, slug) as context:
        return ResetLinkList(links=reset_links.open_links(context))


@router.post("/accounts/revoke-reset-link", status_code=204)
def revoke_reset_link(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Revokes the password links that this challenge's organizers have made for an account."""
    with organizer_write(site, user, slug) as context:
        reset_links.revoke_links(context, body.email)


@router.post("/registration-code", status_code=201)
def renew_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> Code:
    """Creates a registration code, which replaces the previous one.

    On a site without e-mail, whoever has the code is admitted to the challenge without approval.
    """
    with organizer_write(site, user, slug) as context:
        if context.challenge.registration_digest:
            text = "The challenge has a registration code, which stops working."
            tell(context.session, Consequence(kind=Kind.TEAM, text=text))
        return Code(code=accounts.renew_registration_code(context))


@router.delete("/registration-code", status_code=204)
def revoke_registration_code(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Revokes the registration code. Accounts that it has admitted stay admitted."""
    with organizer_write(site, user, slug) as context:
        accounts.revoke_registration_code(context)
