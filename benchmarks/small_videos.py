"""Small made-up videos in each track's formats, where the costs that are not per pixel show."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.v1.waymo_frame_pb2 import Frame

_SIZE = 96, 160
_WAYMO_CAR, _WAYMO_ROAD, _STEP_CAR = 2, 20, 13


class Shape(NamedTuple):
    sequences: int
    frames: int
    objects: int


class Scene(NamedTuple):
    sequence: str
    time: int
    true: NDArray[np.int32]
    found: NDArray[np.int32]
    """Both are ids, with 0 for the road."""
    scores: NDArray[np.float32]


def scenes_of(shape: Shape) -> list[Scene]:
    """Drifting boxes. The prediction is displaced, and sometimes renumbers them."""

    def scenes() -> Iterator[Scene]:
        rng = np.random.default_rng(0)
        for sequence in range(shape.sequences):
            ids = np.zeros(_SIZE, np.int32)
            for number, (top, left) in enumerate(rng.integers(_SIZE, size=(shape.objects, 2)), start=1):
                ids[top : top + 9, left : left + 9] = number
            for time in range(shape.frames):
                true = np.roll(ids, time, axis=1)
                found = np.roll(true + (true > 0) * np.int32(time // 7), rng.integers(3), axis=0)
                scores = rng.random(_SIZE, np.float32) * np.float32(0.6) + (found > 0) * np.float32(0.5)
                yield Scene(f"clip{sequence}", time, true, found, scores)

    return list(scenes())


def write_panoptic(out: Path, scenes: list[Scene]) -> None:
    with roadboard.PanopticWriter(out) as writer:
        for scene in scenes:
            writer.add(scene.sequence, scene.time, 1, _waymo_classes(scene.found), scene.found)


def write_obstacle(out: Path, scenes: list[Scene]) -> None:
    with roadboard.ObstacleWriter(out) as writer:
        for scene in scenes:
            writer.add(scene.sequence, f"{scene.time:06}", scene.scores)


def measure_panoptic(scenes: list[Scene]) -> None:
    metric = roadboard.PanopticMetric()
    for sequence, _, true, found, _ in scenes:
        metric.update(_waymo_classes(found), found, _waymo_classes(true), true, sequence=sequence)
    metric.compute()


def measure_obstacle(scenes: list[Scene]) -> None:
    metric = roadboard.ObstacleMetric()
    for scene in scenes:
        metric.update(scene.scores, (scene.true > 0).astype(np.uint8), sequence=scene.sequence)
    metric.compute()


def save_all(folder: Path, scenes: list[Scene]) -> None:
    """Each track's labels and predictions, and camera images."""
    with (folder / "waymo.tfrecord").open("wb") as file:
        file.writelines(map(_waymo_record, scenes))
    write_panoptic(folder / "panoptic.binproto", scenes)
    for scene in scenes:
        images = {
            "masks": (scene.true > 0).astype(np.uint8),
            "images": np.dstack([(40 * scene.true).astype(np.uint8)] * 3),
            "step-labels": _step_image(scene.true),
            "step-pngs": _step_image(scene.found),
        }
        for name, image in images.items():
            _place(folder / name, scene, ".png").write_bytes(imagecodecs.png_encode(image, level=1))
        np.save(_place(folder / "maps", scene, ".npy"), scene.scores)
    shutil.make_archive(str(folder / "maps"), "tar", folder / "maps")
    shutil.make_archive(str(folder / "step-pngs"), "zip", folder / "step-pngs")


def _place(folder: Path, scene: Scene, suffix: str) -> Path:
    (folder / scene.sequence).mkdir(parents=True, exist_ok=True)
    return folder / scene.sequence / f"{scene.time:06}{suffix}"


def _waymo_classes(ids: NDArray[Any]) -> NDArray[Any]:
    return np.where(ids, _WAYMO_CAR, _WAYMO_ROAD)


def _step_image(ids: NDArray[Any]) -> NDArray[np.uint8]:
    return np.dstack([(ids > 0) * _STEP_CAR, ids >> 8, ids & 255]).astype(np.uint8)


def _waymo_record(scene: Scene) -> bytes:
    label, ids = encode_label(_waymo_classes(scene.true), scene.true)
    for local_id, global_id in enumerate(ids, start=1):
        label.instance_id_to_global_id_mapping.add(
            local_instance_id=local_id, global_instance_id=global_id, is_tracked=True
        )
    frame = Frame(context={"name": scene.sequence}, timestamp_micros=scene.time)
    frame.images.add(name=1, camera_segmentation_label=label)
    return encode_record(frame.SerializeToString())
