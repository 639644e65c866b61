"""Labels in Waymo's format for the synthetic streets, and predictions made by spoiling them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np

import roadboard
from roadboard.submission.visibility import Visibility
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.v1.waymo_frame_pb2 import Frame
from roadboard_cli.demo import photos, scenes
from roadboard_cli.demo.challenge import DemoChallenge, DemoEntry

_SEEDS = {"validation": range(1, 7), "test": range(7, 15)}
_STEPS = 5


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    border_shift: int
    class_error_rate: float
    switch_rate: float
    joins_cameras: bool = True

    def write(self, split: str, path: Path) -> None:
        rng = np.random.default_rng(list(self.name.encode()))
        info = roadboard.SubmissionInfo(method=self.name, description=f"Synthetic. {self.description}")
        switches = np.zeros(64, np.int32)
        with roadboard.PanopticWriter(path, info) as writer:
            for view in _views(split):
                if view.camera == scenes.CAMERAS_LEFT_TO_RIGHT[0]:
                    switches += rng.random(len(switches)) < self.switch_rate
                down, across = rng.integers(-self.border_shift, self.border_shift + 1, 2)
                rows = (np.arange(scenes.HEIGHT) + down).clip(0, scenes.HEIGHT - 1)
                columns = (np.arange(scenes.CAMERA_WIDTH) + across).clip(0, scenes.CAMERA_WIDTH - 1)
                classes, instances = view.classes[rows][:, columns], view.instances[rows][:, columns]
                mistaken = (rng.random(len(switches)) < self.class_error_rate)[instances]
                classes[mistaken & (classes == scenes.CLASS["car"])] = scenes.CLASS["truck"]
                classes[mistaken & (classes == scenes.CLASS["pedestrian"])] = scenes.CLASS["cyclist"]
                ids = (instances + len(switches) * switches[instances]) * 8
                writer.add(*view[:3], classes, ids if self.joins_cameras else ids + view.camera)


class _View(NamedTuple):
    context: str
    timestamp: int
    camera: int
    classes: scenes.Image
    instances: scenes.Image


def _moment(seed: int, step: int) -> tuple[str, int]:
    """Its context and timestamp."""
    return f"synthetic_street_{seed}", 200_000 * step


def _views(split: str) -> Iterator[_View]:
    for seed in _SEEDS[split]:
        street = scenes.Street(seed)
        for step in range(_STEPS):
            classes, instances = street.panorama(step)
            for camera in scenes.CAMERAS_LEFT_TO_RIGHT:
                seen = np.s_[:, scenes.camera_columns(camera)]
                yield _View(*_moment(seed, step), camera, classes[seen], instances[seen])


def _write_labels(split: str, folder: Path) -> None:
    frames: dict[tuple[str, int], Frame] = {}
    for view in _views(split):
        label, ids = encode_label(view.classes, view.instances)
        for local_id, global_id in enumerate(ids, start=1):
            label.instance_id_to_global_id_mapping.add(
                local_instance_id=local_id, global_instance_id=global_id, is_tracked=True
            )
        seen = np.ascontiguousarray(scenes.coverage()[:, scenes.camera_columns(view.camera)])
        label.num_cameras_covered = bytes(imagecodecs.png_encode(seen))
        empty = Frame(context={"name": view.context}, timestamp_micros=view.timestamp)
        frames.setdefault(view[:2], empty).images.add(name=view.camera, camera_segmentation_label=label)
    (folder / "labels.tfrecord").write_bytes(
        b"".join(encode_record(frame.SerializeToString()) for frame in frames.values())
    )


def _write_images(split: str, folder: Path) -> None:
    with (folder / "images.tfrecord").open("wb") as file:
        for seed in _SEEDS[split]:
            for step, panorama in enumerate(scenes.Street(seed).paintings(_STEPS)):
                context, timestamp = _moment(seed, step)
                frame = Frame(context={"name": context}, timestamp_micros=timestamp)
                for camera in scenes.CAMERAS_LEFT_TO_RIGHT:
                    frame.images.add(
                        name=camera, image=photos.jpeg(panorama[:, scenes.camera_columns(camera)])
                    )
                file.write(encode_record(frame.SerializeToString()))


def _cover() -> bytes:
    street, seen = scenes.Street(_SEEDS["validation"][0]), np.s_[:, 580:940]
    classes, instances = street.panorama(0)
    colours = np.random.default_rng(5).uniform(40, 255, (256, 3)).astype(np.float32)
    return photos.cover(next(street.paintings(1))[seen], colours[classes + 32 * (instances % 8)][seen])


CHALLENGE = DemoChallenge(
    slug="synthetic-streets",
    title="Synthetic streets (demo)",
    summary="Label every pixel of a street, and follow each car and person across five cameras.",
    task="video panoptic segmentation",
    scoring="The score joins the quality of the tracks, $\\mathrm{wAQ}$, with that of the classes:\n\n"
    r"$$\mathrm{wSTQ} = \sqrt{\mathrm{wAQ} \cdot \mathrm{mIoU}}$$",
    cover=_cover,
    import_format="waymo",
    splits={"validation": 'labels = "public"', "test": ""},
    write_labels=_write_labels,
    write_images=_write_images,
    entries=[
        DemoEntry("Demo team A", Method("Steady tracker", "Few identity switches.", 1, 0.02, 0.02)),
        DemoEntry(
            "Demo team A", Method("Frame by frame", "New ids in every frame.", 1, 0.02, 1.0), uses_video=False
        ),
        DemoEntry("Demo team B", Method("One camera at a time", "Ids per camera.", 1, 0.03, 0.03, False)),
        DemoEntry("Demo team B", Method("Close second", "Much like the first.", 1, 0.02, 0.03)),
        DemoEntry(
            "Demo team C", Method("Under review", "Mixes up classes.", 3, 0.15, 0.05), Visibility.ANONYMOUS
        ),
    ],
    sample=Method("My first submission", "The demo's sample file.", 1, 0.04, 0.05),
)
