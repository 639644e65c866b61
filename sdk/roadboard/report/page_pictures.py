"""Makes a gallery small enough for a page. As PNG files, photographs and heat maps are ten times as large."""

import struct
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from roadboard.tracks.diagnostics import CLIP_STEP_MS, Figure, Gallery, Picture

_LARGEST_PNG = 16_000
"""In bytes. Most pictures in flat colours are smaller, and stay exact."""
_LONGEST_WEBP_SIDE = 16_383
_QUALITY = 75


def media_type(name: str) -> str:
    return "image/webp" if name.endswith(".webp") else "image/png"


def for_pages(gallery: Gallery) -> Gallery:
    """With its large pictures as lossy WebP files."""
    images: dict[str, bytes] = {}

    def shrink_file(name: str, is_clip: bool = False) -> str:
        png = gallery.images[name]
        webp = _as_webp(png, is_clip) if len(png) > _LARGEST_PNG else None
        if webp and len(webp) < len(png):
            name, png = f"{name.removesuffix('.png')}.webp", webp
        images[name] = png
        return name

    def shrink_row(row: list[Picture]) -> list[Picture]:
        return [
            replace(
                each,
                name=shrink_file(each.name, bool(each.still)),
                still=each.still and shrink_file(each.still),
            )
            for each in row
        ]

    def shrink(figure: Figure) -> Figure:
        return Figure(figure.caption, list(map(shrink_row, figure.rows)), shrink_row(figure.close_ups))

    return Gallery(
        [replace(each, figures=list(map(shrink, each.figures))) for each in gallery.exhibits], images
    )


def _as_webp(png: bytes, is_clip: bool) -> bytes | None:
    """None for a picture that WebP cannot hold, as another package's track may draw."""
    steps = imagecodecs.apng_decode(png) if is_clip else imagecodecs.png_decode(png)[None]
    if (
        steps.ndim != 4
        or steps.shape[3] < 3
        or steps.dtype != np.uint8
        or max(steps.shape) > _LONGEST_WEBP_SIDE
    ):
        return None
    return _animation(steps[..., :3]) if is_clip else _encode(steps[0])


def _encode(pixels: NDArray[Any]) -> bytes:
    return bytes(imagecodecs.webp_encode(np.ascontiguousarray(pixels), _QUALITY, lossless=False, method=2))


def _animation(steps: NDArray[Any]) -> bytes:
    """It loops for ever. imagecodecs writes only stills, so their chunks are joined as RFC 9649 says."""
    _, height, width, _ = steps.shape
    size = _uint24(width - 1) + _uint24(height - 1)
    is_animated, at_top_left, without_blending = b"\2\0\0\0", bytes(6), b"\2"
    header = at_top_left + size + _uint24(CLIP_STEP_MS) + without_blending
    chunks = [_chunk(b"VP8X", is_animated + size), _chunk(b"ANIM", bytes(6))]
    chunks += [_chunk(b"ANMF", header + _encode(step)[len(b"RIFFsizeWEBP") :]) for step in steps]
    return _chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data


def _uint24(number: int) -> bytes:
    return number.to_bytes(3, "little")
