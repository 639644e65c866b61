"""Compiles the kernels ahead of their first use, by using the built-in tracks on tiny inputs.

It names no kernel, so it stays right when they change.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

import roadboard
from roadboard.tracks.panoptic.tfrecord import encode_record
from roadboard.tracks.panoptic.writer import encode_label
from roadboard.v1.waymo_frame_pb2 import Frame

_SHAPE, _FRAMES = (32, 48), range(3)
_SCORE_TYPES = (np.float32, np.float16, np.float64, np.uint8)
_WAYMO_CAR, _WAYMO_ROAD, _STEP_CAR = 2, 20, 13


def warm_up(scratch: Path | None = None) -> None:
    """Imports, writes, validates, scores and draws. Kernels that are in Numba's cache are only loaded."""
    for use_track in (_use_panoptic, _use_step, _use_obstacle):
        with TemporaryDirectory(prefix="roadboard-warm-up-", dir=scratch) as folder:
            use_track(Path(folder))


def _use_panoptic(folder: Path) -> None:
    records = []
    metric = roadboard.PanopticMetric()
    with roadboard.PanopticWriter(folder / "mine.binproto") as writer:
        for time, true, found in _boxes():
            label, _ = encode_label(np.where(true, _WAYMO_CAR, _WAYMO_ROAD), true.astype(np.int32))
            label.instance_id_to_global_id_mapping.add(
                local_instance_id=1, global_instance_id=1, is_tracked=True
            )
            label.num_cameras_covered = bytes(imagecodecs.png_encode(np.ones(_SHAPE, np.uint8)))
            frame = Frame(context={"name": "clip"}, timestamp_micros=time)
            frame.images.add(name=1, camera_segmentation_label=label)
            records.append(encode_record(frame.SerializeToString()))
            classes, ids = np.where(found, _WAYMO_CAR, _WAYMO_ROAD), found * (time + 1)
            dtype = (np.int32, np.int64, np.uint8)[time]
            writer.add("clip", time, 1, classes.astype(dtype), ids.astype(dtype))
            crops = classes.astype(dtype)[:, 1:], ids.astype(dtype)[:, 1:]  # To Numba, another type.
            encode_label(*crops)
            metric.update(crops[0], crops[1], crops[0], crops[1], sequence="clip")
    metric.compute()
    (folder / "labels.tfrecord").write_bytes(b"".join(records))
    truth = roadboard.import_labels("waymo", folder / "labels.tfrecord", folder / "truth")
    _evaluate(truth, folder / "mine.binproto")


def _use_step(folder: Path) -> None:
    for time, true, found in _boxes():
        for name, car, track in (("labels", true, 1), ("mine", found, time + 1)):
            _save(folder / name, time, (car[..., None] * (_STEP_CAR, 0, track)).astype(np.uint8))
    _evaluate(roadboard.import_labels("step", folder / "labels", folder / "truth"), folder / "mine")


def _use_obstacle(folder: Path) -> None:
    for time, true, _ in _boxes():
        label = true.astype(np.uint8)
        label[:2] = 255
        _save(folder / "labels", time, label)
    settings = {"window": 2, "min_sizes": (1, 1)}
    truth = roadboard.import_labels(
        "masks", folder / "labels", folder / "truth", settings=settings, stills=False
    )
    noise = np.random.default_rng(0).uniform(0, 100, _SHAPE)
    for dtype in _SCORE_TYPES:
        for step in (1, 2):
            maps = folder / f"{dtype.__name__}-{step}"
            metric = roadboard.ObstacleMetric(resize=step > 1)
            for time, true, found in _boxes():
                _save(maps, time, scores := (100 * found + noise)[::step, ::step].astype(dtype))
                metric.update(scores, true.astype(np.uint8), sequence="clip")
            metric.compute()
            roadboard.pack(maps, packed := maps.with_suffix(".binproto"), resize=step > 1)
            roadboard.score(truth, maps, resize=step > 1)
            _evaluate(truth, packed)


def _boxes() -> Iterator[tuple[int, NDArray[np.bool_], NDArray[np.bool_]]]:
    """Each frame's number, a true object, and a prediction with enough faults to be drawn."""
    for time in _FRAMES:
        true = np.zeros(_SHAPE, np.bool_)
        true[8:24, 8:24] = True
        yield time, true, np.roll(true, (2, 4, 20)[time], axis=1)


def _save(folder: Path, time: int, image: NDArray[Any]) -> None:
    path = folder / "clip" / f"{time:06}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if image.dtype == np.uint8:
        path.with_suffix(".png").write_bytes(imagecodecs.png_encode(image))
    else:
        np.save(path, image)


def _evaluate(truth: roadboard.Truth, submission: Path) -> None:
    roadboard.check(truth, submission)
    result = roadboard.score(truth, submission)
    roadboard.illustrate(truth, submission, result.details, resize=result.resize)
