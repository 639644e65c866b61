"""Being admitted to a challenge, and being invited to organize one."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from roadboard_server.challenges import participants
from roadboard_server.challenges.participants import Admission
from roadboard_server.challenges.queries import get_challenge, locked_challenge
from roadboard_server.http.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.organizing import organizer_invitations
from roadboard_server.organizing.organizer_invitations import ReceivedInvitation

router = APIRouter(tags=["Accounts"], route_class=WithPreview)


class AdmissionRequest(Body):
    code: str = Field(default="", description="The challenge's registration code, if you have it.")


class AdmissionInfo(BaseModel):
    admission: Admission = Field(description="`admitted`, `waiting` for the organizers, or `not admitted`.")


class ReceivedInvitations(BaseModel):
    invitations: list[ReceivedInvitation]


class InvitationAcceptance(Body):
    accept_unranked: bool = Field(
        default=False, description="Must be true if a team of yours would lose its rank."
    )


@router.get("/challenges/{slug}/admission")
def show_admission(slug: str, user: SignedIn, site: CurrentSite) -> AdmissionInfo:
    """Says whether you are admitted to the challenge, and so may start or join a team.

    Admission is needed only on a site without e-mail.
    """
    with site.db.read() as session:
        challenge = get_challenge(session, slug)
        return AdmissionInfo(admission=participants.admission_of(site.settings, session, user, challenge))


@router.post("/challenges/{slug}/admission")
def ask_for_admission(
    slug: str, user: SignedIn, site: CurrentSite, body: AdmissionRequest | None = None
) -> AdmissionInfo:
    """Asks for admission to the challenge, on a site without e-mail.

    With the registration code you are admitted at once. Otherwise the request waits for the organizers.
    """
    with site.db.write() as session:
        challenge, code = locked_challenge(session, slug), body.code if body else ""
        return AdmissionInfo(
            admission=participants.ask_for_admission(site.settings, session, user, challenge, code)
        )


@router.delete("/challenges/{slug}/admission", status_code=204)
def withdraw_request(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Withdraws your request for admission, if it is still waiting."""
    with site.db.write() as session:
        participants.withdraw_request(session, user, locked_challenge(session, slug))


@router.get("/account/organizer-invitations")
def list_organizer_invitations(user: SignedIn, site: CurrentSite) -> ReceivedInvitations:
    """Lists the challenges that you are invited to organize."""
    with site.db.read() as session:
        return ReceivedInvitations(invitations=organizer_invitations.invitations_to(session, user))


@router.post("/challenges/{slug}/organizer-invitation/accept", status_code=204)
def accept_organizer_invitation(
    slug: str, user: SignedIn, site: CurrentSite, body: InvitationAcceptance | None = None
) -> None:
    """Accepts an invitation, which makes you an organizer of the challenge.

    Organizers can see the hidden ground truth. From then on, any team that you are in is not ranked in this
    challenge, even after you step down. If you are in a team now, its other members must first allow
    organizers.
    """
    with site.db.write() as session:
        organizer_invitations.accept_invitation(
            site.settings, session, user, locked_challenge(session, slug), bool(body and body.accept_unranked)
        )


@router.post("/challenges/{slug}/organizer-invitation/decline", status_code=204)
def decline_organizer_invitation(slug: str, user: SignedIn, site: CurrentSite) -> None:
    """Declines an invitation to organize the challenge."""
    with site.db.write() as session:
        organizer_invitations.decline_invitation(session, user, locked_challenge(session, slug))
