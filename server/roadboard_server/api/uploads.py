from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool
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
from roadboard_server.submissions.details import UploadDetails, sha256_digest
from roadboard_server.submissions.quota import Quota, quota_of
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import UploadRequest
from roadboard_server.uploads.direct import DirectUpload, receiving
from roadboard_server.uploads.preview import FileClaims, Preview, preview

router = APIRouter(prefix="/challenges/{slug}/splits/{split}", tags=["Uploads"])


class UploadValues(UploadDetails):
    sha256: str | None = Field(
        default=None,
        description="The file's SHA-256. If you declare it before the deadline, the upload may finish in the "
        "grace period.",
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        return {key: value for key, value in values.items() if value != "" or key not in cls.model_fields}

    def entry(self, user: User, slug: str, split: str, address: str) -> UploadRequest:
        details = UploadDetails(**self.model_dump(exclude={"sha256"}))
        if self.sha256 is None:
            return UploadRequest(user, slug, split, details, address=address)
        return UploadRequest(user, slug, split, details, sha256_digest(self.sha256), utc_now(), address)


class Accepted(BaseModel):
    id: str
    is_repeat: bool = Field(
        description="True if your team had already sent this file. Then `id` is the earlier submission's, "
        "and no more of the quota is used."
    )


class PreviewRequest(Body):
    details: UploadDetails = Field(
        default=UploadDetails(),
        description="The submission's details: the query keys of an upload, except `sha256`.",
    )
    size: int = Field(default=0, ge=0, description="The file's size in bytes.")
    sha256: str | None = Field(
        default=None, description="The file's SHA-256, to find out whether your team has already sent it."
    )
    method_in_file: str = Field(default="", description="The method name that is written in the file.")
    account_in_file: str = Field(default="", description="The account name that is written in the file.")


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
    """Uploads a submission, and queues it for scoring. Send the file itself as the body.

    An invalid file is accepted at first. It then ends as `failed`, with a report in `error`, and does not
    count against the quota. The three `uses_` keys are null until you declare them.

    An upload over the quota or the hourly limit gets 429, and one that declares too many bytes gets 413. Both
    refusals come before the body is read, unless the file may repeat an earlier submission: it has the same
    `sha256`, or it has the same size and is at most 64 MiB. The server discards the rest of a refused body
    for only five minutes, so check your quota first if your file takes longer than that to send.
    """
    require_raw(request)
    entry = values.entry(user, slug, split, client)
    upload = await in_upload_thread(DirectUpload, site, entry, byte_count(request, "Content-Length", "0"))
    try:
        # Closing or removing a large file can wait for the disk.
        async with contextmanager_in_threadpool(receiving(site, upload.permit)) as arriving:
            await copy_body(request, arriving.write)
            submission_id, is_repeat = await in_ending_thread(upload.accept, arriving, utc_now())
    finally:
        await in_upload_thread(upload.close)
    response.headers["Location"] = f"/api/v1/submissions/{submission_id}"
    return Accepted(id=submission_id, is_repeat=is_repeat)


@router.post("/preview")
def preview_upload(slug: str, split: str, plan: PreviewRequest, user: SignedIn, site: CurrentSite) -> Preview:
    """Says what an upload would do, or gives the error that it would get. Nothing is changed.

    `replaces` is the submission whose place on the leaderboard it would take, and `same_file` is an earlier
    submission of the same file. `similar_methods` lists your team's method names of which this one may be a
    typo. `names_team` warns that an anonymous submission has a method name that your team has used in public.
    `consequences` says all that in sentences, and whether your team's final submission would change.
    """
    sha256 = sha256_digest(plan.sha256) if plan.sha256 else ""
    claims = FileClaims(plan.size, sha256, plan.method_in_file, plan.account_in_file)
    with site.db.read() as session:
        return preview(site, session, user, get_split(session, slug, split), plan.details, claims)


@router.get("/quota")
def show_quota(slug: str, split: str, user: SignedIn, site: CurrentSite) -> Quota:
    """Returns your team's quota on this split: it may make `submissions` in any period of `days`.

    `remaining` is how many it may make now, including the `extra` ones that organizers have granted. It is
    null if the split has no quota. `next_slot_at` is when the team may submit again, and is null while some
    remain. `total` is the limit for the whole split, if any, and `total_remaining` is what is left of it.
    `next_slot_at` is also null once that is used up.
    """
    with site.db.read() as session:
        return quota_of(session, user, get_split(session, slug, split), utc_now())
