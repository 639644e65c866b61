from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from roadboard_server.accounts.models import User
from roadboard_server.challenges.queries import get_split
from roadboard_server.http.dependencies import Body, ClientAddress, CurrentSite, SignedIn
from roadboard_server.http.streaming import (
    byte_count,
    copy_body,
    in_ending_thread,
    in_upload_thread,
    raw_body,
    require_raw,
)
from roadboard_server.submissions.details import EntryDetails, sha256_digest
from roadboard_server.submissions.quota import Quota, quota_of
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import UploadRequest
from roadboard_server.uploads.direct import DirectUpload, receiving
from roadboard_server.uploads.preview import FileClaims, Preview, preview

router = APIRouter(prefix="/challenges/{slug}/splits/{split}", tags=["Uploads"])


class UploadValues(EntryDetails):
    sha256: str | None = Field(
        default=None, description="With it, the upload may finish in the grace period."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        return {key: value for key, value in values.items() if value != "" or key not in cls.model_fields}

    def entry(self, user: User, slug: str, split: str, address: str) -> UploadRequest:
        details = EntryDetails(**self.model_dump(exclude={"sha256"}))
        if self.sha256 is None:
            return UploadRequest(user, slug, split, details, address=address)
        return UploadRequest(user, slug, split, details, sha256_digest(self.sha256), utc_now(), address)


class Accepted(BaseModel):
    id: str
    is_repeat: bool
    """Your team had sent this file already, so no slot was used. The id is that entry's."""


class PreviewRequest(Body):
    details: EntryDetails = EntryDetails()
    size: int = Field(default=0, ge=0)
    sha256: str | None = None
    method_in_file: str = ""
    account_in_file: str = ""


@router.post("/submissions", status_code=202, openapi_extra=raw_body())
async def submit(
    slug: str,
    split: str,
    values: Annotated[UploadValues, Query()],
    request: Request,
    response: Response,
    client: ClientAddress,
    user: SignedIn,
    site: CurrentSite,
) -> Accepted:
    """Queues the file in the raw body. A bad file then ends as `failed`, and uses no slot.

    Over the quota, the answer is 429 with `Retry-After`, and comes before a large body is read.
    """
    require_raw(request)
    entry = values.entry(user, slug, split, client)
    upload = await in_upload_thread(DirectUpload, site, entry, byte_count(request, "Content-Length", "0"))
    try:
        with receiving(site, upload.permit) as arriving:
            await copy_body(request, arriving.write)
            submission_id, is_repeat = await in_ending_thread(upload.accept, arriving, utc_now())
    finally:
        await in_upload_thread(upload.close)
    response.headers["Location"] = f"/api/v1/submissions/{submission_id}"
    return Accepted(id=submission_id, is_repeat=is_repeat)


@router.post("/preview")
def preview_upload(slug: str, split: str, plan: PreviewRequest, user: SignedIn, site: CurrentSite) -> Preview:
    """What an upload would do, or the refusal that it would meet. It changes nothing."""
    sha256 = sha256_digest(plan.sha256) if plan.sha256 else ""
    claims = FileClaims(plan.size, sha256, plan.method_in_file, plan.account_in_file)
    with site.db.read() as session:
        return preview(site, session, user, get_split(session, slug, split), plan.details, claims)


@router.get("/quota")
def show_quota(slug: str, split: str, user: SignedIn, site: CurrentSite) -> Quota:
    """Your team's slots. `remaining` is null without a quota, and `next_slot_at` while slots remain."""
    with site.db.read() as session:
        return quota_of(session, user, get_split(session, slug, split), utc_now())
