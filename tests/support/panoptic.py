"""Panoptic labels and files for tests. Messages are built from Waymo's field numbers, not from our protos."""

import io
import tarfile
import zipfile
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import roadboard
from roadboard.tracks.panoptic.tfrecord import encode_record
from tests.support.pngs import encode_png

CAR, TRUCK, PEDESTRIAN, ROAD, SKY = 2, 3, 9, 20, 25


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    parts = []
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        if isinstance(data, bytes):
            parts.append(varint(number << 3 | 2) + varint(len(data)) + data)
        elif data is not None:
            parts.append(varint(number << 3) + varint(int(data)))
    return b"".join(parts)


@dataclass
class Image:
    pixels: np.ndarray
    ids: dict = field(default_factory=dict)
    """Local id to (global id, is tracked)."""
    context: str = "ctx"
    timestamp: int = 1
    camera: int = 1
    sequence: str = ""
    coverage: np.ndarray | None = None
    divisor: int = 1000
    png: bytes | None = None

    def __post_init__(self):
        self.pixels = np.atleast_2d(np.asarray(self.pixels, np.uint16))

    @property
    def label_png(self):
        return encode_png(self.pixels) if self.png is None else self.png

    @property
    def coverage_png(self):
        return None if self.coverage is None else encode_png(np.atleast_2d(self.coverage).astype(np.uint8))

    def label(self):
        mappings = [
            (3, message((1, local), (2, id_), (3, tracked))) for local, (id_, tracked) in self.ids.items()
        ]
        return message(
            (1, self.divisor), (2, self.label_png), *mappings, (4, self.sequence), (5, self.coverage_png)
        )

    def frame(self):
        return message((1, self.label()), (2, self.context), (3, self.timestamp), (4, self.camera))


def frame_list(images):
    return message(*((1, image.frame()) for image in images))


def shard(images, method="Method", account=None, extra=()):
    return message((1, account), (2, method), *extra, (9, frame_list(images)))


def tfrecord(images):
    frames = {}
    for image in images:
        camera = message((1, image.camera), (2, b"a JPEG"), (10, image.label()))
        frames.setdefault((image.context, image.timestamp), []).append((4, camera))
    unlabelled = message((1, message((1, "unlabelled"))), (2, 7), (4, message((1, 1), (2, b"a JPEG"))))
    records = [
        message((1, message((1, name))), (2, time), *cameras) for (name, time), cameras in frames.items()
    ]
    return b"".join(map(encode_record, [unlabelled, *records]))


def write_parquet(images, path):
    label = "[CameraSegmentationLabelComponent]."
    mapping = f"{label}instance_id_to_global_id_mapping."
    rows = [
        {
            "key.segment_context_name": image.context,
            "key.frame_timestamp_micros": image.timestamp,
            "key.camera_name": image.camera,
            f"{label}panoptic_label_divisor": image.divisor,
            f"{label}panoptic_label": image.label_png,
            f"{mapping}local_instance_ids": list(image.ids),
            f"{mapping}global_instance_ids": [id_ for id_, _ in image.ids.values()],
            f"{mapping}is_tracked": [tracked for _, tracked in image.ids.values()],
            f"{label}sequence_id": image.sequence,
            f"{label}num_cameras_covered": image.coverage_png,
        }
        for image in images
    ]
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def prepare(images, out, **options):
    source = write(out.with_name(f"{out.name}.tfrecord"), tfrecord(images))
    return roadboard.import_labels("waymo", source, out, **options)


def tar_bytes(members, mode="w:gz", **options):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode, **options) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zip_bytes(members, compression=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def random_pixels(rng, shape, divisor, ids):
    """Overlapping boxes, with some stray pixels."""

    def values(size=None):
        classes = rng.choice([0, CAR, CAR, TRUCK, PEDESTRIAN, 6, ROAD, SKY, 28], size)
        return classes * divisor + rng.integers(0, ids, size)

    pixels = np.full(shape, values())
    for _ in range(rng.integers(1, 9)):
        top, left = rng.integers(0, shape)
        pixels[top : top + rng.integers(1, 12), left : left + rng.integers(1, 30)] = values()
    return np.where(rng.random(shape) < rng.choice([0, 0.02, 0.5]), values(shape), pixels)


def random_split(seed, prefix="ctx"):
    """Truth and predictions with crowds, unmapped and shared ids, several sequences and odd coverage."""
    rng = np.random.default_rng(seed)
    id_pool = [1, 2, 3, 4, 70_000, -5, 2**31 - 1, -(2**31), 0]
    truths, predictions = [], []
    for context in range(rng.integers(2, 4)):
        for timestamp in range(rng.integers(2, 4)):
            sequence = str(timestamp // 2) if context == 0 else "only"
            for camera in range(1, 6):
                shape = tuple(rng.integers(1, (14, 40)))
                divisor, other_divisor = (int(value) for value in rng.choice([7, 256, 1000, 2000], 2))
                truth_ids, predicted_ids = (
                    {
                        n: (int(rng.choice(id_pool)), bool(rng.random() < 0.8))
                        for n in range(6)
                        if rng.random() < 0.8
                    }
                    for _ in range(2)
                )
                coverage = np.sort(rng.choice([1, 1, 2, 3, 7, 255], shape)) if rng.random() < 0.8 else None
                pixels = random_pixels(rng, shape, divisor, 6)
                truth = Image(
                    pixels, truth_ids, f"{prefix}{context}", timestamp, camera, sequence, coverage, divisor
                )
                copied = pixels // divisor * other_divisor + pixels % divisor
                guess = np.where(rng.random(shape) < 0.6, copied, random_pixels(rng, shape, other_divisor, 6))
                truths.append(truth)
                predictions.append(
                    replace(truth, pixels=guess, ids=predicted_ids, divisor=other_divisor, sequence="x")
                )
    return truths, predictions
