from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.picture_files import require_picture_size
from roadboard_server.challenges.pictures import Picture, get_picture, pictures_of
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.http.dependencies import CurrentSite, SignedIn
from roadboard_server.http.streaming import byte_count, copy_body, in_upload_thread, raw_body, require_raw
from roadboard_server.organizing import pictures
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.transactions import organizer_write

router = APIRouter(prefix="/challenges/{slug}/pictures")

_READING, _CHANGING = "Challenges", "Organizing: challenges and splits"


class PictureInfo(BaseModel):
    name: str
    path: str = Field(description="Its address on this site, which changes when the picture does.")
    width: int
    height: int


class PictureList(BaseModel):
    pictures: list[PictureInfo]


@router.get("", tags=[_CHANGING])
def list_pictures(slug: str, user: SignedIn, site: CurrentSite) -> PictureList:
    """Lists the challenge's pictures by name."""
    with organizer_read(site, user, slug) as context:
        found = pictures_of(context.session, context.challenge).values()
        return PictureList(pictures=[_info(context.challenge, picture) for picture in found])


@router.get("/{name}", tags=[_READING], response_class=Response)
def download_picture(
    slug: str,
    name: str,
    site: CurrentSite,
    small: Annotated[bool, Query(description="If true, it is at most 800 pixels wide and high.")] = False,
    v: Annotated[str, Query(description="Its version. With the present one, a browser keeps it.")] = "",
) -> Response:
    """Returns a picture of the description or the rules. The one named `cover` is the challenge's cover."""
    with site.db.read() as session:
        picture = get_picture(session, get_challenge(session, slug), name)
        headers = {"Cache-Control": "private, max-age=86400"} if v == picture.version else None
        if small:
            return Response(picture.small_data, headers=headers, media_type=picture.small_media_type)
        return Response(picture.data, headers=headers, media_type=picture.media_type)


@router.put("/{name}", tags=[_CHANGING], openapi_extra=raw_body())
async def upload_picture(
    slug: str, name: str, request: Request, user: SignedIn, site: CurrentSite
) -> PictureInfo:
    """Adds a picture, or replaces the one of this name. The name `cover` sets the challenge's cover.

    The body is a JPEG, PNG, WebP, AVIF or GIF file of up to 20 MiB. It is turned upright, scaled down to
    2,000 pixels and stripped of its metadata. The description and the rules show it with `![Words](NAME)`.
    """
    file = bytearray()

    def check() -> None:
        with organizer_read(site, user, slug):
            require_raw(request)
            require_picture_size(byte_count(request, "Content-Length", "0"))

    def gather(batch: bytearray) -> None:
        file.extend(batch)
        require_picture_size(len(file))

    def store() -> PictureInfo:
        new = pictures.NewPicture.of(bytes(file))
        with organizer_write(site, user, slug) as context:
            return _info(context.challenge, pictures.put_picture(context, name, new))

    await in_upload_thread(check)
    await copy_body(request, gather)
    return await in_upload_thread(store)


@router.delete("/{name}", tags=[_CHANGING], status_code=204)
def remove_picture(slug: str, name: str, user: SignedIn, site: CurrentSite) -> None:
    """Removes a picture. A text that still names it shows its description instead."""
    with organizer_write(site, user, slug) as context:
        pictures.remove_picture(context, name)


def _info(challenge: Challenge, picture: Picture) -> PictureInfo:
    return PictureInfo(
        name=picture.name, path=picture.path(challenge), width=picture.width, height=picture.height
    )
