"""Reads camera images and their calibration from Waymo's v1 and v2 files."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from roadboard.dataset.frames import FrameKey
from roadboard.dataset.images import Calibration, FoundImage
from roadboard.tracks.panoptic.classes import image_name
from roadboard.tracks.panoptic.waymo_files import CAMERA, CONTEXT, TIMESTAMP, v1_frames, v2_rows, waymo_files

_IMAGE = "[CameraImageComponent].image"
_CALIBRATION = "[CameraCalibrationComponent]."
_TRANSFORM = f"{_CALIBRATION}extrinsic.transform"
_INTRINSICS = [
    f"{_CALIBRATION}intrinsic.{name}" for name in ("f_u", "f_v", "c_u", "c_v", "k1", "k2", "p1", "p2", "k3")
]


def find_images(sources: Sequence[Path], wanted: Collection[FrameKey]) -> Iterator[FoundImage]:
    files = waymo_files(sources)
    tables = [path for path, version in files.items() if version == 2]
    calibrations = {
        (row[CONTEXT], row[CAMERA]): _calibration([row[name] for name in _INTRINSICS], row[_TRANSFORM])
        for path in tables
        for row, _ in v2_rows(path, [_TRANSFORM, CONTEXT, CAMERA, *_INTRINSICS])
    }
    contexts = {context for context, _ in wanted}
    for path, version in files.items():
        if version == 1:
            yield from _read_v1(path, contexts)
            continue
        for row, _ in v2_rows(path, [_IMAGE, CONTEXT, TIMESTAMP, CAMERA]):
            if row[CONTEXT] not in contexts:
                break
            key = row[CONTEXT], image_name(row[TIMESTAMP], row[CAMERA])
            yield FoundImage(key, row[_IMAGE] or b"", calibrations.get((row[CONTEXT], row[CAMERA])))


def _read_v1(path: Path, contexts: Collection[str]) -> Iterator[FoundImage]:
    for frame, _ in v1_frames(path):
        if frame.context.name not in contexts:
            continue
        calibrations = {
            camera.name: _calibration(list(camera.intrinsic), list(camera.extrinsic.transform))
            for camera in frame.context.camera_calibrations
        }
        for image in frame.images:
            key = frame.context.name, image_name(frame.timestamp_micros, image.name)
            yield FoundImage(key, image.image, calibrations.get(image.name))


def _calibration(intrinsic: list[float], extrinsic: list[float]) -> Calibration:
    return {"intrinsic": intrinsic, "extrinsic": extrinsic}
