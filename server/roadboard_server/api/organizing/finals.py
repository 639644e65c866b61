from fastapi import APIRouter
from pydantic import Field

from roadboard_server.challenges.config import Moment
from roadboard_server.http.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.organizing import finals
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}", tags=["Organizing: the end"])


class Freeze(Body):
    at: Moment | None = None


class Awards(Body):
    awards: list[str] = Field(default_factory=list, description="The labels of ranks 1, 2 and so on.")
    despite_failures: bool = Field(
        default=False, description="Leave out submissions that failed on our side."
    )


class Award(Body):
    award: str


@router.post("/splits/{split}/freeze", status_code=204)
def freeze(slug: str, split: str, user: SignedIn, site: CurrentSite, body: Freeze | None = None) -> None:
    """From the time `at`, or from now, nothing changes for those outside an entry's team."""
    with organizer_write(site, user, slug) as context:
        finals.freeze(context, context.split(split), body.at if body else None)


@router.post("/splits/{split}/reveal", status_code=204)
def reveal(slug: str, split: str, user: SignedIn, site: CurrentSite) -> None:
    """Ends a freeze, or calls it off."""
    with organizer_write(site, user, slug) as context:
        finals.reveal(context, context.split(split))


@router.post("/splits/{split}/finalize", status_code=204)
def finalize(slug: str, split: str, user: SignedIn, site: CurrentSite, body: Awards | None = None) -> None:
    """Ranks each team's final entry for good, and reveals the board. The split must have closed."""
    with organizer_write(site, user, slug) as context:
        body = body or Awards()
        finals.finalize(context, context.split(split), body.awards, body.despite_failures)


@router.post("/submissions/{submission_id}/award", status_code=204)
def set_award(slug: str, submission_id: str, body: Award, user: SignedIn, site: CurrentSite) -> None:
    """Labels an entry of a final ranking. An empty label removes it."""
    with organizer_write(site, user, slug) as context:
        finals.set_award(context, context.submission(submission_id), body.award)


@router.get("/splits/{split}/contacts.csv", response_class=CsvResponse)
def download_contacts(slug: str, split: str, user: SignedIn, site: CurrentSite) -> CsvResponse:
    """The final ranking, with a row for each member's address."""
    with organizer_write(site, user, slug) as context:
        return csv_download(finals.contacts_csv(context, context.split(split)), f"{slug}-{split}-contacts")
