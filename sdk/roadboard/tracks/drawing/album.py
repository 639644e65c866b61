"""Collects a gallery's pictures as PNG files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import imagecodecs
import numpy as np

from roadboard.dataset.frames import Frame
from roadboard.dataset.images import CameraImages, Pixels, camera_images
from roadboard.dataset.truth import Truth
from roadboard.tracks.diagnostics import CLIP_STEP_MS, OVERVIEW, Gallery, GallerySection, Picture, PictureFile
from roadboard.tracks.drawing import layout
from roadboard.tracks.drawing.layout import Panel
from roadboard.tracks.drawing.painting import DARK

CLIP_SIZE = 320, 480


def encode_png(pixels: Pixels) -> bytes:
    options = {"level": 1, "filter": imagecodecs.PNG.FILTER.UP}
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), **options))


def _encode_drawing(draw: Callable[[], Pixels]) -> bytes:
    return encode_png(draw())


def over_images(truth: Truth, draw: Callable[[CameraImages], Gallery]) -> Gallery:
    """Over the ground truth's camera images. `draw` must take them from nowhere but its argument."""
    return replace(draw(camera_images(truth)), without_images=partial(draw, _no_image))


def _no_image(_: Frame) -> None:
    return None


class Album:
    def __init__(self) -> None:
        self._images: dict[str, bytes] = {}
        self._files: list[PictureFile] = []

    def add(self, frame: Frame, panel: Panel, description: str) -> Picture:
        return self._add(frame, panel, description, encode_png(panel.pixels))

    def add_overview(self, frame: Frame, draw: Callable[[], Pixels]) -> None:
        """It is drawn only if it is saved."""
        self._files.append(PictureFile(frame.key, OVERVIEW, partial(_encode_drawing, draw)))

    def add_clip(
        self, frame: Frame, steps: Sequence[Panel], kind: str, legend: Mapping[str, str], description: str
    ) -> Picture:
        """An animated PNG that loops. Each step has its label above it, and the legend below."""
        height, width = (max(step.pixels.shape[axis] for step in steps) for axis in (0, 1))
        width, key = max(width, CLIP_SIZE[1]), layout.legend(legend, CLIP_SIZE[1], 22)
        pages = []
        for step in steps:
            page = layout.blank(height, width, DARK)
            layout.paste(page, step.pixels, (height - len(step.pixels)) // 2, 0)
            title = layout.words(f" {step.label}", 28)[:, :width]
            pages.append(layout.flow([[title], [page], [key[:, :width]]], gap=4))
        data = imagecodecs.apng_encode(np.stack(pages), level=3, delay=CLIP_STEP_MS)
        label = f"{len(steps)} frames in a loop, {1000 // CLIP_STEP_MS} a second"
        return self._add(frame, Panel(pages[0], label, kind), description, bytes(data), encode_png(pages[0]))

    def gallery(self, sections: Sequence[GallerySection]) -> Gallery:
        return Gallery([section for section in sections if section.figures], self._images, self._files)

    def _add(self, frame: Frame, panel: Panel, description: str, data: bytes, still: bytes = b"") -> Picture:
        self._files.append(PictureFile(frame.key, panel.kind, partial(bytes, data)))
        height, width, _ = panel.pixels.shape
        name = self._store(data)
        return Picture(name, panel.label, description, width, height, self._store(still) if still else None)

    def _store(self, data: bytes) -> str:
        name = f"{len(self._images) + 1}.png"
        self._images[name] = data
        return name
