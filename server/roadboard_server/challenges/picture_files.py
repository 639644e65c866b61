"""Makes a picture fit for the web: upright, of a modest size, and without its camera's metadata."""

import io
import struct
from dataclasses import dataclass

from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from roadboard.limits import KIB, MIB, readable_size
from roadboard_server.errors import Invalid, TooLarge

LARGEST_FILE = 20 * MIB
_MOST_PIXELS = 64_000_000
_MOST_PIXELS_A_SIDE = 30_000
"""Scaling a long strip takes far more memory than its pixels do."""
_LARGEST_PROFILE = 128 * KIB
_MOST_FRAMES = 500
_LONGEST_SIDE = 2000
_LARGEST_LOSSLESS = MIB
_LARGEST_ANIMATION = 4 * MIB
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF")
_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF's orientation."""
_TOO_MANY_PIXELS = f"The picture has more than {_MOST_PIXELS // 10**6} million pixels. Scale it down."


@dataclass(frozen=True)
class WebPicture:
    data: bytes
    media_type: str
    width: int
    height: int


def require_picture_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise TooLarge(f"A picture may be at most {readable_size(LARGEST_FILE)}.")


def web_picture(file: bytes, longest_side: int = _LONGEST_SIDE, *, may_move: bool = True) -> WebPicture:
    """Only the pixels and their colour profile are kept, so nothing else in the file is ever served."""
    require_picture_size(len(file))
    try:
        with Image.open(io.BytesIO(file), formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise Invalid(_TOO_MANY_PIXELS)
            if max(image.size) > _MOST_PIXELS_A_SIDE:
                raise Invalid(f"The picture is more than {_MOST_PIXELS_A_SIDE:,} pixels long. Scale it down.")
            # The further frames of a phone's JPEG are depth or brightness maps.
            is_photo = image.format in ("JPEG", "MPO")
            if may_move and not is_photo and getattr(image, "is_animated", False):
                return _animation(image, longest_side)
            image.draft(None, (longest_side, longest_side))
            return _still(_upright(image, longest_side), is_photo)
    except Image.DecompressionBombError:
        raise Invalid(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise Invalid(_what_it_is(file)) from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, RuntimeError, struct.error):
        raise Invalid("The picture is damaged or incomplete. Save it again.") from None


def is_svg(file: bytes) -> bool:
    return file.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<") and b"<svg" in file


def _what_it_is(file: bytes) -> str:
    if file[4:8] == b"ftyp" and file[8:11] in (b"hei", b"hev", b"mif"):
        return "This is a HEIC photo, which most browsers cannot show. Export it as JPEG."
    if is_svg(file) or file.startswith(b"%PDF"):
        return "SVG and PDF files can hold scripts, so they are not taken. Export the picture as PNG."
    return "This file is not a JPEG, PNG, WebP, AVIF or GIF picture."


def _upright(image: Image.Image, longest_side: int) -> Image.Image:
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    # Not `exif_transpose`, which writes the metadata again, and fails on tags of an unusual type.
    turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation))
    if image.mode.startswith("I"):  # Converting 16 bits would clip them.
        image = image.point(lambda value: value / 257)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    image = image if turn is None else image.transpose(turn)
    # Every visitor would download it. Those of cameras and screens are far smaller.
    image.info = {"icc_profile": profile if profile and len(profile) <= _LARGEST_PROFILE else None}
    return image


def _still(image: Image.Image, is_photo: bool) -> WebPicture:
    """Figures stay sharp as PNG. Photos would be large, also those that were saved as PNG."""
    if not is_photo and len((exact := _saved(image, "PNG")).data) <= _LARGEST_LOSSLESS:
        return exact
    return _saved(image, "WEBP" if image.mode == "RGBA" else "JPEG", quality=85)


def _animation(image: Image.Image, longest_side: int) -> WebPicture:
    too_long = Invalid("The animation is too large. Shorten it, or scale it down.")
    frames: list[Image.Image] = []
    durations = []
    for count, frame in enumerate(ImageSequence.Iterator(image), start=1):
        if count > _MOST_FRAMES or count * frame.width * frame.height > _MOST_PIXELS:
            raise too_long
        frames.append(_upright(frame, longest_side))
        durations.append(round(frame.info.get("duration") or 100))
    saved = _saved(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=durations)
    if len(saved.data) > _LARGEST_ANIMATION:
        raise too_long
    return saved


def _saved(image: Image.Image, kind: str, **options: object) -> WebPicture:
    out = io.BytesIO()
    image.save(out, kind, icc_profile=image.info["icc_profile"], **options)
    return WebPicture(out.getvalue(), f"image/{kind.lower()}", *image.size)
