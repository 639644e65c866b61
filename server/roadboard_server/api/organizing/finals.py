from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from roadboard_server.challenges.config import Moment, Text
from roadboard_server.http.dependencies import Body, CurrentSite, SignedIn
from roadboard_server.http.previews import WithPreview
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.organizing import finals
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.final_previews import FinalPreview, preview_final
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(
    prefix="/challenges/{slug}",
    tags=["Organizing: the freeze and the final ranking"],
    route_class=WithPreview,
)

AwardNames = Annotated[
    list[str], Query(default_factory=list, description="An award's name. Repeat it, in rank order.")
]


class Freeze(Body):
    at: Moment | None = Field(
        default=None, description="When the freeze starts, with a time zone. By default now."
    )


class Awards(Body):
    awards: list[str] = Field(
        default_factory=list, description="The names of the awards, which are assigned in rank order."
    )
    despite_failures: bool = Field(
        default=False,
        description="Finalize even if some submissions failed through a fault of the site, and leave them "
        "out.",
    )
    digest: str | None = Field(
        default=None, description="That of a preview. If the ranking has changed since, the answer is 409."
    )


class Award(Body):
    award: str = Field(description="The award's name. An empty one removes the award.")


@router.post("/splits/{split}/freeze", status_code=204)
def freeze(slug: str, split: str, user: SignedIn, site: CurrentSite, body: Freeze | None = None) -> None:
    """Freezes the leaderboard, so that the public keeps seeing it as it was at that time.

    Teams can still submit, and see their own results.
    """
    with organizer_write(site, user, slug) as context:
        finals.freeze(context, context.split(split), body.at if body else None)


@router.post("/splits/{split}/reveal", status_code=204)
def reveal(slug: str, split: str, user: SignedIn, site: CurrentSite) -> None:
    """Ends a freeze, or cancels one that has not started."""
    with organizer_write(site, user, slug) as context:
        finals.reveal(context, context.split(split))


@router.get("/splits/{split}/final-preview")
def preview_final_ranking(
    slug: str, split: str, award: AwardNames, user: SignedIn, site: CurrentSite
) -> FinalPreview:
    """Returns the ranking that finalizing would make now, and changes nothing.

    `left_out` has the teams that would not be in it, and `unawarded` the awards that nobody would get. If
    the split cannot be finalized yet, `blockers` says why.
    """
    with organizer_read(site, user, slug) as context:
        return preview_final(context, context.split(split), award)


@router.post("/splits/{split}/finalize", status_code=204)
def finalize(slug: str, split: str, user: SignedIn, site: CurrentSite, body: Awards | None = None) -> None:
    """Makes the final ranking from each team's final submission, and ends any freeze.

    The split must have closed, and have a final submission. Only an amendment changes it later.
    """
    with organizer_write(site, user, slug) as context:
        body = body or Awards()
        finals.finalize(context, context.split(split), body.awards, body.despite_failures, body.digest)


@router.post("/submissions/{submission_id}/award", status_code=204)
def set_award(slug: str, submission_id: str, body: Award, user: SignedIn, site: CurrentSite) -> None:
    """Gives an award to a submission in a final ranking, or removes it."""
    with organizer_write(site, user, slug) as context:
        finals.set_award(context, context.submission(submission_id), body.award)


@router.patch("/awards", status_code=204)
def set_awards(slug: str, body: dict[Text, Text], user: SignedIn, site: CurrentSite) -> None:
    """Sets several awards at once. The body has their names by submission id."""
    with organizer_write(site, user, slug) as context:
        for submission_id, award in body.items():
            finals.set_award(context, context.submission(submission_id), award)


@router.get("/splits/{split}/contacts.csv", response_class=CsvResponse)
def download_contacts(slug: str, split: str, user: SignedIn, site: CurrentSite) -> CsvResponse:
    """Returns the final ranking as CSV, with a row for each team member's e-mail address."""
    with organizer_write(site, user, slug) as context:
        return csv_download(finals.contacts_csv(context, context.split(split)), f"{slug}-{split}-contacts")
