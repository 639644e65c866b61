"""Obstacle labels and score maps for tests. Both are dictionaries by (sequence, frame)."""

import io
import zipfile
import zlib

import h5py
import inflate64
import numpy as np
from scipy import ndimage

import roadboard
from tests.support.panoptic import write, zip_bytes
from tests.support.pngs import encode_png

ROAD, OBSTACLE, VOID = 0, 1, 255


def npy(array, **options):
    out = io.BytesIO()
    np.save(out, array, **options)
    return out.getvalue()


def npz(*arrays, save=np.savez_compressed, **named):
    out = io.BytesIO()
    save(out, *arrays, **named)
    return out.getvalue()


def deflate64_zip(files):
    """As Windows writes a large one."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in files.items():
            entry, deflater = zipfile.ZipInfo(name), inflate64.Deflater()
            archive.writestr(entry, deflater.deflate(data) + deflater.flush())
            entry.compress_type, entry.file_size, entry.CRC = 9, len(data), zlib.crc32(data)
    return out.getvalue()


def hdf5(array=None, build=None, **options):
    out = io.BytesIO()
    with h5py.File(out, "w") as file:
        build(file) if build else file.create_dataset("value", data=array, **options)
    return out.getvalue()


def as_files(maps):
    """Unsigned integers become PNGs, and so stand for fractions."""
    files = {}
    for (sequence, frame), scores in maps.items():
        is_png = scores.dtype.kind == "u"
        files[f"{sequence}/{frame}.{'png' if is_png else 'npy'}"] = (
            encode_png(scores) if is_png else npy(scores)
        )
    return files


def as_zip(maps):
    return zip_bytes(as_files(maps))


def write_folder(folder, files):
    for name, data in files.items():
        write(folder / name, data)
    return folder


def prepare(labels, out, stills=False, **settings):
    files = as_files({key: np.asarray(label, np.uint8) for key, label in labels.items()})
    source = write_folder(out.with_name(f"{out.name}-labels"), files)
    return roadboard.import_labels("masks", source, out, settings=settings, stills=stills)


def pictures_of_masks(truth, submission, details):
    """All but the heat maps, which show the scores themselves."""
    files = roadboard.illustrate(truth, submission, details).files
    return {(frame, kind): png() for frame, kind, png in files if kind not in ("scores", "overview")}


SCORE_TYPES = {
    "float16": lambda level: (level - 0.5).astype(np.float16),
    "float32": lambda level: (8 * level - 5).astype(np.float32),
    "float64": lambda level: level,
    "narrow float32": lambda level: (0.5 + 2e-6 * (level - 0.5)).astype(np.float32),
    "heavy ties": lambda level: (np.round(4 * level - 2) / 2).astype(np.float32),
    "8-bit": lambda level: (255 * level.clip(0, 1)).astype(np.uint8),
    "16-bit ties": lambda level: 257 * (255 * level.clip(0, 1)).astype(np.uint16),
}


def random_split(seed, score_type="mixed"):
    """Drifting blobs of all sizes, with void, specks and frames that are all void."""
    rng = np.random.default_rng(seed)
    labels, maps = {}, {}
    for sequence in range(rng.integers(2, 4)):
        shape = tuple(rng.integers((20, 30), (40, 110)))

        def blobs(smoothness, shape=shape):
            field = ndimage.gaussian_filter(rng.normal(size=shape), smoothness)
            return field / field.std()

        things, void = blobs(2.5), blobs(4) > 1
        for frame in range(rng.integers(1, 10)):
            things = things + 0.2 * blobs(1.5)
            label = np.where(void | (rng.random(shape) < 0.01), VOID, things > 0.9)
            label = np.full(shape, VOID) if frame and rng.random() < 0.05 else label
            level = 0.35 + 0.25 * (label == OBSTACLE) + 0.12 * blobs(3) + rng.normal(0, 0.03, shape)
            convert = SCORE_TYPES[rng.choice(list(SCORE_TYPES)) if score_type == "mixed" else score_type]
            key = f"clip_{sequence}", str(3 * frame)
            labels[key], maps[key] = label, np.asarray(convert(level), order=rng.choice(["C", "F"]))
    return labels, maps
