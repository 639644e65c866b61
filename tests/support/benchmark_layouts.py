"""The four benchmarks of stills, laid out as their makers publish them."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from tests.support.obstacle import write_folder


def saved(pixels, kind="PNG"):
    out = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(out, kind)
    return out.getvalue()


class Download(NamedTuple):
    frame: str
    label: str
    preview: str
    image: str
    obstacle: int
    min_sizes: tuple
    outputs: str
    """The folder that SegmentMeIfYouCan writes a method's maps to."""


def _smiyc(track, frame, picture, min_sizes):
    label = f"dataset_{track}/labels_masks/{{frame}}_labels_semantic"
    image = f"dataset_{track}/images/{{frame}}.{picture}"
    return Download(frame, f"{label}.png", f"{label}_color.png", image, 1, min_sizes, f"{track}-all")


DOWNLOADS = {
    "smiyc-obstacle": _smiyc("ObstacleTrack", "validation_{}", "webp", (50, 10)),
    "smiyc-anomaly": _smiyc("AnomalyTrack", "validation{:04}", "jpg", (500, 100)),
    "fishyscapes": Download(
        "04_Maurener_Weg_8_000001_{:05}0",
        "fishyscapes_lostandfound/{number:04}_{frame}_labels.png",
        "gtCoarse/test/04_Maurener_Weg_8/{frame}_gtCoarse_color.png",
        "leftImg8bit/test/04_Maurener_Weg_8/{frame}_leftImg8bit.png",
        1,
        (500, 100),
        "LostAndFound-test",
    ),
    "road-anomaly": Download(
        "animals{:02}_St._Anne's_sheep",
        "RoadAnomaly/frames/{frame}.labels/labels_semantic.png",
        "RoadAnomaly/frames/{frame}.labels/labels_semantic_color.png",
        "RoadAnomaly/frames/{frame}.webp",
        2,
        (500, 100),
        "RoadAnomaly-test",
    ),
}


def download(format, labels, folder, images=True):
    """Returns the frames' names. Each image is of one grey, and one more image has no label."""
    layout, files = DOWNLOADS[format], {}
    frames = [layout.frame.format(number) for number in range(len(labels) + 1)]
    kind = {"jpg": "JPEG", "webp": "WEBP", "png": "PNG"}[layout.image.rpartition(".")[2]]
    for number, (frame, label) in enumerate(zip(frames, [*labels, None], strict=True)):
        if label is not None:
            values = np.where(label == 1, layout.obstacle, label).astype(np.uint8)
            files[layout.label.format(frame=frame, number=number)] = saved(values)
            files[layout.preview.format(frame=frame)] = saved(Image.new("RGB", (4, 4), "orange"))
        if images:
            shape = (8, 8) if label is None else label.shape
            files[layout.image.format(frame=frame)] = saved(np.full(shape, 40 * number % 256, np.uint8), kind)
    write_folder(folder, files)
    return frames[:-1]
