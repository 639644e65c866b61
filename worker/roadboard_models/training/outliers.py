"""Objects to paste into training frames: COCO's, ADE20K's, or any folder of images and masks."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from roadboard.dataset.images import IMAGE_SUFFIXES, Pixels, decode_image
from roadboard.errors import Problem, RoadboardError
from roadboard.formats.png import Png
from roadboard_models.preprocessing import resized, resized_labels
from roadboard_models.training.datasets import blaming, files_under
from roadboard_models.training.labels import OUTLIER
from roadboard_models.training.recipes import Recipe

_SIZES = (0.1, 0.5)
"""Of an object's longer side, as shares of the frame's shorter one."""
_ADE20K_STREET = {
    **{"wall": 1, "building": 2, "sky": 3, "tree": 5, "road": 7, "grass": 10, "sidewalk": 12, "person": 13},
    **{"earth": 14, "plant": 18, "car": 21, "house": 26, "field": 30, "fence": 33, "signboard": 44},
    **{"skyscraper": 49, "path": 53, "palm": 73, "bus": 81, "truck": 84, "streetlight": 88, "pole": 94},
    **{"van": 103, "minibike": 117, "bicycle": 128, "traffic light": 137},
}
_COCO_STREET = {
    *("person", "bicycle", "car", "motorcycle", "bus", "train", "truck"),
    *("traffic light", "stop sign", "potted plant"),
}
"""Cityscapes has these classes too, so they are no outliers."""

Source = Callable[[], tuple[Pixels, NDArray[Any]]]
"""Reads an image, and a number for each of its objects' pixels. 0 is no object."""


class Outliers:
    def __init__(self, recipe: Recipe) -> None:
        path = Path(str(recipe.outliers))
        sources = _coco(path) if path.is_file() else _folder(path)
        if not sources:
            raise RoadboardError(f"{path} has no objects to paste.")
        chosen = np.random.default_rng(recipe.seed).permutation(len(sources))[: recipe.outlier_images]
        self._sources = [sources[number] for number in chosen]
        self._probability, self._count = recipe.outlier_probability, recipe.outliers_per_image

    def paste(self, pixels: NDArray[Any], labels: NDArray[Any], generator: np.random.Generator) -> None:
        """Into one frame, whose colours come first."""
        if generator.random() >= self._probability:
            return
        image, objects = self._sources[generator.integers(len(self._sources))]()
        numbers, areas = np.unique(objects[objects > 0], return_counts=True)
        # Leaves out specks, and the greys at the edge of a smoothed mask.
        numbers = numbers[areas >= areas.max(initial=0) / 20]
        for number in generator.choice(numbers, self._count) if len(numbers) else ():
            rows, columns = np.nonzero(objects == number)
            box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
            shape = np.array(objects[box].shape)
            scale = generator.uniform(*_SIZES) * min(labels.shape) / shape.max()
            height, width = np.maximum(1, (shape * scale).astype(int)).tolist()
            top, left = generator.integers(np.subtract(labels.shape, (height, width)) + 1)
            rows, columns = np.nonzero(resized_labels(objects[box] == number, (height, width)))
            pixels[:, top + rows, left + columns] = resized(image[box], (height, width)).numpy()[
                :, rows, columns
            ]
            labels[top + rows, left + columns] = OUTLIER


def _folder(root: Path) -> list[Source]:
    masks = next((root / name for name in ("masks", "annotations") if (root / name).is_dir()), None)
    if masks is None or not (root / "images").is_dir():
        raise RoadboardError(
            f"{root} must hold images, and masks or annotations; or be COCO's instances JSON file."
        )
    images = {
        path.relative_to(root / "images").with_suffix(""): path
        for path in files_under(root / "images", IMAGE_SUFFIXES)
    }
    pairs = {
        mask: images.get(mask.relative_to(masks).with_suffix("")) for mask in files_under(masks, (".png",))
    }
    if lacking := [mask for mask, image in pairs.items() if image is None]:
        raise RoadboardError(f"Masks without an image: {len(lacking):,}, such as {lacking[0]}.")
    known = list(_ADE20K_STREET.values()) if masks.name == "annotations" else []
    return [partial(_read_pair, image, mask, known) for mask, image in pairs.items() if image]


def _read_pair(image: Path, mask: Path, known: list[int]) -> tuple[Pixels, NDArray[Any]]:
    with blaming(image):
        pixels = decode_image(image.read_bytes())
    with blaming(mask):
        png = Png.parse(mask.read_bytes())
        png.require_one_channel()
        if (png.height, png.width) != pixels.shape[:2]:
            raise Problem("Its size is not its image's")
        objects = png.pixels()
    return pixels, np.where(np.isin(objects, known), 0, objects)


def _coco(path: Path) -> list[Source]:
    """annotations/instances_train2017.json has its images in train2017, beside annotations."""
    folder = path.absolute().parent.parent / path.stem.removeprefix("instances_")
    if not folder.is_dir():
        raise RoadboardError(f"The images of {path} must be in {folder}.")
    try:
        coco = json.loads(path.read_bytes())
        known = {category["id"] for category in coco["categories"] if category["name"] in _COCO_STREET}
        outlines = defaultdict(list)
        for each in coco["annotations"]:
            if not each.get("iscrowd") and each["category_id"] not in known:
                outlines[each["image_id"]].append(each["segmentation"])
        return [
            partial(_read_outlined, folder / image["file_name"], outlines[image["id"]])
            for image in coco["images"]
            if image["id"] in outlines
        ]
    except (ValueError, KeyError, TypeError):
        raise RoadboardError(f"{path} is not COCO's instances JSON file.") from None


def _read_outlined(image: Path, outlines: list[list[list[float]]]) -> tuple[Pixels, NDArray[Any]]:
    with blaming(image):
        pixels = decode_image(image.read_bytes())
    objects = Image.new("I", (pixels.shape[1], pixels.shape[0]))
    for number, polygons in enumerate(outlines, start=1):
        for polygon in polygons:
            ImageDraw.Draw(objects).polygon(polygon, fill=number)
    return pixels, np.asarray(objects)
