"""A toy Waymo drive: three cameras on a ring, and cars that pass from one to the next."""

import struct

import imagecodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from roadboard.tracks.panoptic.tfrecord import encode_record
from tests.support.panoptic import Image, message, varint, write, write_parquet

CAR, PEDESTRIAN, ROAD, SKY = 2, 9, 20, 25
HEIGHT, WIDTH, FOCAL = 64, 96, 90.0
HEADINGS = {1: 0, 2: 45, 3: -45}
"""Degrees to the left, by camera. Each sees 56 degrees."""
_COLOURS = {CAR: (210, 40, 40), PEDESTRIAN: (240, 220, 60), ROAD: (105, 105, 110), SKY: (120, 170, 240)}
_OBJECTS = [
    (CAR, 14, 4, -9, 14, 9),
    (CAR, -50, 3, -8, 13, 10),
    (CAR, -2, -2, 5, 12, 8),
    (PEDESTRIAN, 56, -2, 2, 8, 14),
]
"""Class, heading, turn per frame, elevation, width and height, in degrees."""
INTRINSIC = [FOCAL, FOCAL, WIDTH / 2, HEIGHT / 2, 0.0, 0.0, 0.0, 0.0, 0.0]


def extrinsic(camera):
    cos, sin = np.cos(np.radians(HEADINGS[camera])), np.sin(np.radians(HEADINGS[camera]))
    return [cos, -sin, 0, 1.5, sin, cos, 0, 0, 0, 0, 1, 2, 0, 0, 0, 1]


def toy_drive(length=5):
    """Labels, each with its image's file."""
    up, left = HEIGHT / 2 - np.arange(HEIGHT)[:, None] - 0.5, WIDTH / 2 - np.arange(WIDTH) - 0.5
    elevation = np.degrees(np.arctan2(up, np.hypot(FOCAL, left)))
    for time in range(length):
        for camera, heading in HEADINGS.items():
            around = heading + np.degrees(np.arctan2(left, FOCAL))
            values = np.where(elevation > 10, SKY, ROAD) * 1000
            for number, (kind, start, turn, level, width, height) in enumerate(_OBJECTS, start=1):
                is_inside = (abs(around - start - turn * time) < width / 2) & (
                    abs(elevation - level) < height / 2
                )
                values[is_inside] = kind * 1000 + number
            pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            for kind, colour in _COLOURS.items():
                pixels[values // 1000 == kind] = colour
            ids = {number: (100 + number, True) for number in range(1, len(_OBJECTS) + 1)}
            yield (
                Image(values, ids, "drive", 1000 + time, camera),
                bytes(imagecodecs.jpeg8_encode(pixels, level=95)),
            )


def _doubles(number, values):
    return b"".join(varint(number << 3 | 1) + struct.pack("<d", value) for value in values)


def write_v1(folder, length=5):
    cameras = [
        (2, message((1, camera), (3, _doubles(1, extrinsic(camera)))) + _doubles(2, INTRINSIC))
        for camera in HEADINGS
    ]
    frames = {}
    for image, jpeg in toy_drive(length):
        frames.setdefault(image.timestamp, []).append(
            (4, message((1, image.camera), (2, jpeg), (10, image.label())))
        )
    records = [message((1, message((1, "drive"), *cameras)), (2, time), *own) for time, own in frames.items()]
    return write(folder / "drive.tfrecord", b"".join(map(encode_record, records))).parent


def write_v2(folder, length=5):
    drive = list(toy_drive(length))
    names = [f"intrinsic.{name}" for name in ("f_u", "f_v", "c_u", "c_v", "k1", "k2", "p1", "p2", "k3")]
    tables = {
        "camera_image": [
            {
                "key.frame_timestamp_micros": image.timestamp,
                "key.camera_name": image.camera,
                "[CameraImageComponent].image": jpeg,
            }
            for image, jpeg in drive
        ],
        "camera_calibration": [
            {"key.camera_name": camera}
            | {
                f"[CameraCalibrationComponent].{name}": value
                for name, value in zip(
                    [*names, "extrinsic.transform"], [*INTRINSIC, extrinsic(camera)], strict=True
                )
            }
            for camera in HEADINGS
        ],
    }
    for component, rows in tables.items():
        table = pa.Table.from_pylist([{"key.segment_context_name": "drive", **row} for row in rows])
        pq.write_table(table, write(folder / component / "drive.parquet", b""))
    write_parquet([image for image, _ in drive], write(folder / "camera_segmentation/drive.parquet", b""))
    return folder
