"""Cityscapes, Cityscapes-VPS and plain folders of clips, each as clips of labelled frames."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadboard.dataset.frames import FrameKey, natural_order
from roadboard.dataset.images import IMAGE_SUFFIXES, Pixels, decode_image
from roadboard.errors import Problem, RoadboardError
from roadboard.formats.archives import is_os_metadata
from roadboard.formats.png import Png
from roadboard.util.paths import entries_under
from roadboard_models.training.labels import CITYSCAPES_CLASSES, IGNORED
from roadboard_models.training.recipes import Recipe

_UNKNOWN = -1
_CITYSCAPES_LABEL_IDS = 34


class Example(NamedTuple):
    name: str
    read: Callable[[], tuple[Pixels, NDArray[np.int32]]]


@dataclass(frozen=True)
class Dataset:
    title: str
    clips: list[list[Example]]


class _Layout(NamedTuple):
    title: str
    images: str
    labels: str
    pattern: str
    """For a path under either folder. An image and its label have the same `clip` and `frame`."""
    label_ending: str = ".png"


_CITYSCAPES = _Layout(
    "Cityscapes",
    "leftImg8bit/train",
    "gtFine/train",
    r".*/(?P<clip>(?P<frame>\w+_\d+_\d+))_\D.*",
    "_labelIds.png",
)
_VPS = _Layout("Cityscapes-VPS", "train/img", "train/labelmap", r"(?P<clip>\d+)_(?P<frame>\d+)_.*")
_CLIPS = _Layout("a folder of clips", "images", "labels", r"(?P<clip>.*?)/?(?P<frame>[^/]+)\.\w+")


def open_dataset(root: Path, recipe: Recipe) -> Dataset:
    layouts = (_CITYSCAPES, _VPS, _CLIPS)
    layout = next((each for each in layouts if (root / each.labels).is_dir()), None)
    if layout is None or not (root / layout.images).is_dir():
        known = "; ".join(f"{each.images} and {each.labels} for {each.title}" for each in layouts)
        raise RoadboardError(f"{root} is no training set. It must hold: {known}.")
    if layout is not _CLIPS and recipe.classes != len(CITYSCAPES_CLASSES):
        raise RoadboardError(f"{layout.title} has {len(CITYSCAPES_CLASSES)} classes. Leave out --classes.")
    images = _files(root / layout.images, layout.pattern, IMAGE_SUFFIXES)
    labels = _files(root / layout.labels, layout.pattern, (layout.label_ending.lower(),))
    if not labels:
        raise RoadboardError(f"{root / layout.labels} has no labels that end in {layout.label_ending}.")
    if lacking := [path for key, path in labels.items() if key not in images]:
        raise RoadboardError(f"Labels without an image: {len(lacking):,}, such as {lacking[0]}.")
    meanings, clips = _meanings(layout, recipe), defaultdict(list)
    for key in sorted(labels, key=natural_order):
        clips[key[0]].append(Example("/".join(key), partial(_read, images[key], labels[key], meanings)))
    return Dataset(layout.title, list(clips.values()))


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise RoadboardError(f"{path} cannot be used. {problem}") from None


def files_under(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    paths = (path for path in entries_under(folder) if path.name.lower().endswith(endings))
    return [path for path in paths if not is_os_metadata(path.relative_to(folder).as_posix())]


def _files(folder: Path, pattern: str, endings: tuple[str, ...]) -> dict[FrameKey, Path]:
    files: dict[FrameKey, Path] = {}
    for path in files_under(folder, endings):
        match = re.fullmatch(pattern, path.relative_to(folder).as_posix())
        if match and (other := files.setdefault((match["clip"], match["frame"]), path)) != path:
            raise RoadboardError(f"{other} and {path} are for the same frame.")
    return files


def _meanings(layout: _Layout, recipe: Recipe) -> NDArray[np.int32]:
    """The class of each value in a label file."""
    meanings = np.full(1 << 16, _UNKNOWN, np.int32)
    meanings[: recipe.classes] = np.arange(recipe.classes)
    meanings[[IGNORED, *recipe.ignore]] = IGNORED
    if layout is _CITYSCAPES:
        classes = meanings[: recipe.classes].copy()
        meanings[:_CITYSCAPES_LABEL_IDS] = IGNORED
        meanings[list(CITYSCAPES_CLASSES)] = classes
    return meanings


def _read(image: Path, label: Path, meanings: NDArray[np.int32]) -> tuple[Pixels, NDArray[Any]]:
    with blaming(image):
        pixels = decode_image(image.read_bytes())
    with blaming(label):
        png = Png.parse(label.read_bytes())
        png.require_one_channel()
        classes = meanings[values := png.pixels()]
        if classes.shape != pixels.shape[:2]:
            raise Problem("Its size is not its image's")
        if (classes == _UNKNOWN).any():
            raise Problem(
                f"Its value {values[classes == _UNKNOWN][0]} is no class. See --classes and --ignore."
            )
    return pixels, classes
