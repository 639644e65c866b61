"""Waymo's panoptic labels, as a clip for each camera and sequence."""

import hashlib
import shutil
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard.dataset.images import Images, Pixels
from roadboard.dataset.truth import MANIFEST, Truth
from roadboard.errors import RoadboardError
from roadboard.tracks.panoptic.classes import UNDEFINED
from roadboard.tracks.panoptic.waymo_files import waymo_files
from roadboard.tracks.stq.regions import Regions
from roadboard.util.parallel import Progress
from roadboard_models.training.datasets import Dataset, Example
from roadboard_models.training.labels import CLASS_BITS, IGNORED


def open_waymo(source: Path, scratch: Path, progress: Progress) -> Dataset:
    """v1 and v2 files can only be read in order, so they are imported into `scratch` first."""
    if not (source / MANIFEST).exists():
        files = [(path.name, path.stat().st_size) for path in waymo_files([source])]
        imported = scratch / hashlib.sha256(repr(sorted(files)).encode()).hexdigest()
        if Images.beside(imported) is None:
            shutil.rmtree(scratch, ignore_errors=True)
            roadboard.import_labels("waymo", source, imported, images=source, progress=progress)
        source = imported
    truth, images = Truth(source), Images(source)
    if truth.track != "panoptic":
        raise RoadboardError(
            f"{source} is of the {truth.track} track, and this needs Waymo's panoptic labels."
        )
    clips = defaultdict(list)
    for number, (frame, sequence) in enumerate(
        zip(truth.frames, truth.index["sequence_of_frame"], strict=True)
    ):
        camera = frame.name.partition(",")[2]
        clips[sequence, camera].append(Example(str(frame), partial(_read, truth, images, number)))
    return Dataset("Waymo", list(clips.values()))


def panoptic_labels(truth: Truth, number: int) -> NDArray[np.int32]:
    """An object has one number throughout its sequence. A crowd has none."""
    with truth.reader() as reader:
        regions = Regions.from_bytes(reader.read(number))
    classes, tracks, _ = regions.table.T
    known = truth.index["tracks"][truth.index["sequence_of_frame"][number]]
    objects = np.where(tracks > 0, np.searchsorted(known, tracks) + 1, 0)
    labels = np.where(classes == UNDEFINED, IGNORED, objects << CLASS_BITS | classes).astype(np.int32)
    frame = truth.frames[number]
    return np.repeat(labels[regions.run_regions], regions.run_lengths).reshape(frame.height, frame.width)


def _read(truth: Truth, images: Images, number: int) -> tuple[Pixels, NDArray[np.int32]]:
    return images.pixels(truth.frames[number]), panoptic_labels(truth, number)
