"""Adding and removing a challenge's pictures."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from roadboard_server.challenges.picture_files import LARGEST_FILE, WebPicture, web_picture
from roadboard_server.challenges.pictures import COVER, Picture, get_picture, pictures_of, plain_name
from roadboard_server.errors import Conflict, Invalid, ServiceError
from roadboard_server.organizing.context import OrganizerContext

MOST_PICTURES = 50
_LONGEST_NAME = 100
_SMALL_SIDE = 800


@dataclass(frozen=True)
class NewPicture:
    """It is made before the transaction, since that takes a moment."""

    version: str
    whole: WebPicture
    small: WebPicture

    @classmethod
    def of(cls, file: bytes) -> "NewPicture":
        whole = web_picture(file)
        small = web_picture(whole.data, _SMALL_SIDE, may_move=False)
        return cls(hashlib.sha256(file).hexdigest()[:16], whole, small)

    @classmethod
    def read(cls, path: Path) -> "NewPicture":
        if not path.is_file():
            raise Invalid(f"There is no file {path}.")
        try:
            with path.open("rb") as file:
                return cls.of(file.read(LARGEST_FILE + 1))
        except ServiceError as refusal:
            raise Invalid(f"{path}: {refusal}") from None


def put_picture(
    context: OrganizerContext, name: str, new: NewPicture, *, is_from_file: bool = False
) -> Picture:
    """It replaces one of the same name."""
    name, present = plain_name(name), pictures_of(context.session, context.challenge)
    if not (name.strip(".") and name.isprintable()) or len(name) > _LONGEST_NAME or {"/", "\\"} & {*name}:
        raise Invalid(
            f"A picture's name is a file name of up to {_LONGEST_NAME} characters, such as task.png.",
            field="name",
        )
    if len({*present, name} - {COVER}) > MOST_PICTURES:
        raise Conflict(f"A challenge can have {MOST_PICTURES} pictures besides its cover. Remove one first.")
    picture = present.get(name) or Picture(challenge_id=context.challenge.id, name=name)
    picture.is_from_file = is_from_file
    if picture.version != new.version:
        picture.version, picture.width, picture.height = new.version, new.whole.width, new.whole.height
        picture.data, picture.media_type = new.whole.data, new.whole.media_type
        picture.small_data, picture.small_media_type = new.small.data, new.small.media_type
        context.session.add(picture)
        context.record("replaced a picture" if name in present else "added a picture", name)
    return picture


def remove_picture(context: OrganizerContext, name: str) -> None:
    picture = get_picture(context.session, context.challenge, name)
    context.session.delete(picture)
    context.record("removed a picture", picture.name)


def read_pictures(cover: Path | None, others: Iterable[Path]) -> dict[str, NewPicture]:
    """Those that a challenge file names."""
    paths = {COVER: cover} if cover else {}
    for path in others:
        if (first := paths.setdefault(plain_name(path.name), path)) != path:
            raise Invalid(f"The pictures {first} and {path} have the same name. Rename one.")
    return {name: NewPicture.read(path) for name, path in paths.items()}


def follow_file(context: OrganizerContext, named: Mapping[str, NewPicture]) -> None:
    """What the challenge file never named is left alone."""
    for name, picture in pictures_of(context.session, context.challenge).items():
        if picture.is_from_file and name not in named:
            remove_picture(context, name)
    for name, new in named.items():
        put_picture(context, name, new, is_from_file=True)
