from fastapi import APIRouter
from pydantic import Field

from roadboard_server.api.announcements import AnnouncementInfo
from roadboard_server.http.dependencies import Body, CurrentSite, RowId, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.organizing import announcements
from roadboard_server.organizing.team_addresses import addresses_csv
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: announcements"], route_class=WithPreview)

_TEXT = f"Plain text of up to {announcements.LONGEST_TEXT:,} characters. Its first line is its headline."
_MAIL = "If true, it is also mailed to the members of every team, where the site has mail."


class NewAnnouncement(Body):
    text: str = Field(description=_TEXT)
    mail: bool = Field(default=False, description=_MAIL)


class Correction(Body):
    text: str | None = Field(default=None, description=_TEXT)
    mail: bool = Field(default=False, description=f"{_MAIL} No version of a text is mailed twice.")


class PostedAnnouncement(AnnouncementInfo):
    recipients: int = Field(description="How many people this request mailed it to.")

    @classmethod
    def of(cls, posted: announcements.Posted) -> "PostedAnnouncement":
        return cls(**dict(AnnouncementInfo.model_validate(posted.announcement)), recipients=posted.recipients)


@router.post("/announcements", status_code=201)
def announce(slug: str, body: NewAnnouncement, user: SignedIn, site: CurrentSite) -> PostedAnnouncement:
    """Posts an announcement on the challenge's pages and in its feed."""
    with organizer_write(site, user, slug) as context:
        return PostedAnnouncement.of(announcements.post(context, body.text, by_mail=body.mail))


@router.patch("/announcements/{announcement_id}")
def correct_announcement(
    slug: str, announcement_id: RowId, body: Correction, user: SignedIn, site: CurrentSite
) -> PostedAnnouncement:
    """Corrects an announcement, or mails it afterwards."""
    with organizer_write(site, user, slug) as context:
        posted = announcements.correct(context, announcement_id, body.text, by_mail=body.mail)
        return PostedAnnouncement.of(posted)


@router.delete("/announcements/{announcement_id}", status_code=204)
def delete_announcement(slug: str, announcement_id: RowId, user: SignedIn, site: CurrentSite) -> None:
    """Deletes an announcement, and any of its mail that has not been sent yet."""
    with organizer_write(site, user, slug) as context:
        announcements.delete(context, announcement_id)


@router.get("/addresses.csv", response_class=CsvResponse)
def export_addresses(slug: str, user: SignedIn, site: CurrentSite) -> CsvResponse:
    """Returns the e-mail addresses of every team's members, as CSV."""
    with organizer_write(site, user, slug) as context:
        return csv_download(addresses_csv(context), f"{context.challenge.slug}-addresses")
