import asyncio
from dataclasses import dataclass
from datetime import datetime
from email.utils import format_datetime
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from roadboard_server.api.uploads import UploadValues
from roadboard_server.challenges.queries import get_split
from roadboard_server.errors import Conflict, Forbidden, Gone, TooLarge, WrongMediaType
from roadboard_server.http import tus_middleware
from roadboard_server.http.dependencies import Body, ClientAddress, CurrentSite, SignedIn
from roadboard_server.http.streaming import (
    byte_count,
    copy_body,
    in_ending_thread,
    in_upload_thread,
    raw_body,
)
from roadboard_server.site import Site
from roadboard_server.submissions.details import UploadDetails, sha256_digest
from roadboard_server.submissions.upload_models import Upload
from roadboard_server.times import utc_now
from roadboard_server.uploads import resumable as uploads
from roadboard_server.uploads.admission import upload_limit

router = APIRouter(tags=["Resumable uploads"])

_ENDPOINT = "/challenges/{slug}/splits/{split}/uploads"
_UPLOAD = "/uploads/{upload_id}"
_CLIENTS_OWN_KEYS = {"filename", "filetype", "name", "type", "relativePath", "fingerprint"}


@dataclass(frozen=True)
class UploadInfo:
    id: str
    size: int
    offset: Annotated[int, Field(description="How many bytes have arrived.")]
    expires_at: datetime
    sha256: Annotated[str | None, Field(description="The SHA-256 that you declared, if any.")]
    details: UploadDetails
    metadata: dict[str, str]
    submission_id: Annotated[
        str | None, Field(description="The submission, once the whole file has been accepted.")
    ]
    refusal: Annotated[
        str | None, Field(description="The reason, if the whole file arrived and was refused.")
    ]


class UploadList(BaseModel):
    uploads: list[UploadInfo]


class Amendment(Body):
    details: UploadDetails | None = Field(
        default=None,
        description="Replaces all of the details: the query keys of a plain upload, except `sha256`.",
    )
    sha256: str | None = Field(
        default=None,
        description="The file's SHA-256. If you declare it before the deadline, the upload may finish in the "
        "grace period.",
    )


@router.options(_ENDPOINT, status_code=204)
def describe_uploads(slug: str, split: str, site: CurrentSite) -> Response:
    """Returns the tus version, the extensions and the size limit, as headers."""
    with site.db.read() as session:
        limit = upload_limit(site, get_split(session, slug, split))
    return Response(
        None, 204, {"Tus-Extension": "creation,expiration,termination", "Tus-Max-Size": str(limit)}
    )


@router.post(_ENDPOINT, status_code=201, response_class=Response)
async def create_upload(
    slug: str,
    split: str,
    request: Request,
    client: ClientAddress,
    user: SignedIn,
    site: CurrentSite,
) -> Response:
    """Starts a resumable upload, and returns its address in `Location`.

    `Upload-Metadata` takes the query keys of a plain upload. The quota and the deadline are checked now, and
    again when the last byte arrives.
    """
    size, header = byte_count(request, "Upload-Length"), request.headers.get("Upload-Metadata", "")
    metadata = tus_middleware.read_metadata(header)
    try:
        values = UploadValues.model_validate(
            {key: metadata[key] for key in metadata.keys() - _CLIENTS_OWN_KEYS}
        )
    except ValidationError as error:
        raise RequestValidationError(
            [{**each, "loc": ("header", *each["loc"])} for each in error.errors()]
        ) from None
    upload = await in_upload_thread(
        uploads.begin, site, values.entry(user, slug, split, client), size, header
    )
    upload = await _finalized(site, upload, utc_now())  # An empty file is already whole.
    return _answer(site, upload, 201, {"Location": f"/api/v1/uploads/{upload.id}"})


@router.head(_UPLOAD, response_class=Response)
async def find_offset(upload_id: str, user: SignedIn, site: CurrentSite) -> Response:
    """Returns in `Upload-Offset` the byte at which to continue.

    The answer is 410 if the whole file arrived and was refused.
    """

    def find() -> Upload:
        with site.db.read() as session:
            return uploads.get_upload(session, user, upload_id)

    if (upload := await _finalized(site, await in_upload_thread(find), None)).refusal:
        raise Gone(upload.refusal)
    given = {"Upload-Metadata": upload.client_metadata} if upload.client_metadata else {}
    return _answer(site, upload, 200, {"Upload-Length": str(upload.size), **given})


@router.patch(_UPLOAD, status_code=204, openapi_extra=raw_body(tus_middleware.MEDIA_TYPE))
async def add_bytes(upload_id: str, request: Request, user: SignedIn, site: CurrentSite) -> Response:
    """Adds the body to the upload, at the byte `Upload-Offset`.

    The last byte creates the submission, which gets the upload's id. Repeating that request never creates a
    second one. A refusal at this point is final, and later requests get 410.

    On a split with a quota, a file that your team has already sent creates no new submission. The header
    `Roadboard-Submission` then names the earlier one, and `GET /api/v1/submissions/{submission_id}` with the
    upload's id returns it.
    """
    if request.headers.get("content-type") != tus_middleware.MEDIA_TYPE:
        raise WrongMediaType(f"Send the header `Content-Type: {tus_middleware.MEDIA_TYPE}`.")
    offset = byte_count(request, "Upload-Offset")
    try:
        upload = await in_upload_thread(uploads.keep_alive, site, user, upload_id)
    except Conflict as closed:
        raise Forbidden(str(closed)) from None  # To a tus client, 409 means "ask for the offset and go on".
    if upload.refusal:
        raise Gone(upload.refusal)
    if offset != (present := await in_upload_thread(uploads.offset_of, site, upload)):
        raise Conflict(f"The upload is at byte {present}, not {offset}.")
    if offset + byte_count(request, "Content-Length", "0") > upload.size:
        raise TooLarge(f"This is more than the {upload.size:,} bytes that the upload announced.")
    part = uploads.partial_file(site, upload)

    def write(batch: bytearray) -> None:
        nonlocal offset
        site.require_disk_room(len(batch))
        part.append(offset, batch)
        offset += len(batch)

    try:
        await copy_body(request, write)
    finally:
        upload = await _finalized(site, upload, utc_now() if offset > present else None)
    if not upload.is_finalized:
        await in_upload_thread(part.sync)
    return _answer(site, upload, 204, {})


@router.delete(_UPLOAD, status_code=204)
def discard_upload(upload_id: str, user: SignedIn, site: CurrentSite) -> None:
    """Discards an unfinished upload."""
    uploads.discard(site, user, upload_id)


@router.get(_ENDPOINT)
def list_uploads(slug: str, split: str, user: SignedIn, site: CurrentSite) -> UploadList:
    """Lists your unfinished uploads to this split."""
    with site.db.read() as session:
        unfinished = uploads.unfinished_uploads(session, user, get_split(session, slug, split))
    return UploadList(uploads=[upload_info(site, upload) for upload in unfinished])


@router.get(_UPLOAD)
def show_upload(upload_id: str, user: SignedIn, site: CurrentSite) -> UploadInfo:
    """Returns an upload's progress and, once it is complete, its submission or the reason for refusing it."""
    with site.db.read() as session:
        return upload_info(site, uploads.get_upload(session, user, upload_id))


@router.post(f"{_UPLOAD}/amend")
def amend_upload(upload_id: str, body: Amendment, user: SignedIn, site: CurrentSite) -> UploadInfo:
    """Replaces an unfinished upload's details, or declares its SHA-256."""
    sha256 = sha256_digest(body.sha256) if body.sha256 else None
    return upload_info(site, uploads.amend(site, user, upload_id, body.details, sha256))


async def _finalized(site: Site, upload: Upload, last_byte_at: datetime | None) -> Upload:
    if upload.is_finalized or uploads.offset_of(site, upload) < upload.size:
        return upload
    # A client's retries during a slow move to the store must not each hold one of the few threads for that.
    while await in_upload_thread(uploads.partial_file(site, upload).is_locked):
        await asyncio.sleep(0.2)
    return await in_ending_thread(uploads.finalize_upload, site, upload, last_byte_at)


def upload_info(site: Site, upload: Upload) -> UploadInfo:
    return UploadInfo(
        id=upload.id,
        size=upload.size,
        offset=uploads.offset_of(site, upload),
        expires_at=upload.expires_at,
        sha256=upload.declared_sha256,
        details=upload.details,
        metadata=tus_middleware.read_metadata(upload.client_metadata),
        submission_id=upload.repeat_of or upload.id if upload.is_finalized and not upload.refusal else None,
        refusal=upload.refusal,
    )


def _answer(site: Site, upload: Upload, status: int, headers: dict[str, str]) -> Response:
    if upload.refusal:
        status = upload.refusal_status or HTTPStatus.GONE
        raise HTTPException(HTTPStatus.FORBIDDEN if status == HTTPStatus.CONFLICT else status, upload.refusal)
    # Another request may be adding the last bytes. To a client, the full length means "it is submitted".
    offset = upload.size if upload.is_finalized else min(uploads.offset_of(site, upload), upload.size - 1)
    headers |= {
        "Upload-Offset": str(offset),
        "Upload-Expires": format_datetime(upload.expires_at, usegmt=True),
    }
    if upload.is_finalized:
        headers["Roadboard-Submission"] = upload.repeat_of or upload.id
    return Response(None, status, headers)
