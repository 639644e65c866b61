from fastapi import APIRouter
from pydantic import BaseModel, Field

from roadboard_server.api.accounts import Address
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.organizing.context import organizer_read
from roadboard_server.personal_data.address_approvals import WaitingChange, decide_on_change, waiting_changes

router = APIRouter(prefix="/challenges/{slug}/address-changes", tags=["Organizing: people"])


class WaitingChanges(BaseModel):
    changes: list[WaitingChange]


class Approval(Address):
    new_email: str = Field(description="The new address that you vouch for.")


@router.get("")
def list_address_changes(slug: str, user: SignedIn, site: CurrentSite) -> WaitingChanges:
    """Lists the new addresses that wait for your approval, on a site without e-mail."""
    with organizer_read(site, user, slug) as context:
        return WaitingChanges(changes=waiting_changes(context))


@router.post("/approve", status_code=204)
def approve_address_change(slug: str, body: Approval, user: SignedIn, site: CurrentSite) -> None:
    """Vouches for a new address. It takes effect once each of the person's challenges has done so."""
    decide_on_change(site, user, slug, body.email, body.new_email)


@router.post("/reject", status_code=204)
def reject_address_change(slug: str, body: Address, user: SignedIn, site: CurrentSite) -> None:
    """Rejects a new address. The account keeps its present one."""
    decide_on_change(site, user, slug, body.email, None)
