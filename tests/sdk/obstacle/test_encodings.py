"""The ways in which one grey image is saved, and files that hold none."""

import io
import itertools
import pickle
import struct
import tracemalloc
import zlib
from contextlib import nullcontext

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidSubmission
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame
from roadboard.errors import Problem
from roadboard.formats.png import Png
from roadboard.formats.png_grey import stored_pixels
from roadboard.submission.reader import ReadOptions
from roadboard.tracks.obstacle.reader import read_predictions
from tests.support.fuzzing import small_bases
from tests.support.obstacle import deflate64_zip, npy, npz, write_folder
from tests.support.panoptic import tar_bytes, write, zip_bytes
from tests.support.pngs import filter_rows, wrap
from tests.support.tiffs import encode_tiff, tags_of, wrap_tiff

GREY = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
SCORES, MASK = (GREY / 255).astype(np.float32), GREY > 99
FRAMES = [Frame("s", "7", *GREY.shape)]
TORCH = zip_bytes({"archive/data.pkl": pickle.dumps(1), "archive/data/0": SCORES.tobytes()})


def pillow(array, kind, mode=None, palette=None, **options):
    image, out = Image.fromarray(array), io.BytesIO()
    if palette is not None:
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    (image.convert(mode) if mode else image).save(out, kind, **options)
    return out.getvalue()


def scores_in(submission):
    options = ReadOptions(1, lambda _: None, {})
    return read_predictions(FRAMES, submission, options, lambda _, each: each.scores(each.values))[0][0]


BACKWARDS = np.arange(256)[::-1].repeat(3)
READABLE = {
    **{f"{mode} PNG": (pillow(GREY, "PNG", mode), SCORES) for mode in ("RGB", "RGBA", "LA", "P")},
    "16-bit RGB PNG": (imagecodecs.png_encode(np.dstack([GREY * np.uint16(257)] * 3)), SCORES),
    "reordered palette": (pillow(255 - GREY, "PNG", palette=BACKWARDS), SCORES),
    "unused colours": (pillow(MASK.view("u1"), "PNG", palette=[0] * 3 + [255] * 3 + [9, 0, 0]), MASK),
    "1-bit PNG": (pillow(MASK, "PNG"), MASK),
    **{
        f"{name} TIFF": (pillow(SCORES, "TIFF", compression=name), SCORES)
        for name in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits")
    },
    **{f"{mode} TIFF": (pillow(GREY, "TIFF", mode), SCORES) for mode in ("L", "RGB", "RGBA", "LA")},
    "short last strip": (pillow(SCORES, "TIFF", compression="tiff_adobe_deflate", strip_size=900), SCORES),
    "palette TIFF": (pillow(255 - GREY, "TIFF", palette=BACKWARDS), SCORES),
    "1-bit TIFF": (pillow(MASK, "TIFF"), MASK),
    "1-bit TIFF, as tifffile saves it": (
        wrap_tiff([np.packbits(MASK, axis=1).tobytes()], tags_of(GREY) | {258: 1, 259: 1, 262: 0})
        + b"tifffile.py",
        MASK,
    ),
    "big-endian TIFF": (pillow((GREY * np.uint16(257)).astype(">u2"), "TIFF"), SCORES),
    "float16 TIFF": (encode_tiff(GREY.astype("f2")), GREY),
    "tiled BigTIFF": (encode_tiff(GREY / 7, tile=16, big=True), GREY / 7),
    "planar TIFF": (encode_tiff(GREY, as_rgb_planes=True), SCORES),
    "npz": (npz(SCORES[None], save=np.savez), SCORES),
    "compressed npz": (npz(anomaly=np.asfortranarray(SCORES)), SCORES),
}


@pytest.mark.parametrize("name", READABLE)
def test_one_grey_image(tmp_path, name):
    data, expected = READABLE[name]
    roadboard.pack(write_folder(tmp_path / "maps", {"s/7": data}), tmp_path / "packed")
    for submission in ("maps", "packed"):
        assert np.array_equal(scores_in(tmp_path / submission), expected)


def text_table():
    out = io.BytesIO()
    np.savetxt(out, SCORES)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("7.pt", TORCH, r"torch\.save.*np\.save\(path, scores\.detach"),
        ("7.pth", pickle.dumps(0x1950A86A20F9469CFC6C, 2), r"torch\.save"),
        ("7.pkl", pickle.dumps(SCORES), r"Pickles.*np\.save"),
        ("7.txt", text_table(), r"Text tables.*np\.save"),
        ("7.jpg", pillow(GREY, "JPEG"), r"JPEG.*np\.save"),
        ("7.bin", SCORES.tobytes(), r"not \.npy.*np\.save"),
        ("7.bmp", pillow(GREY, "BMP"), "BMP"),
        ("7.png", pillow(np.dstack([GREY, GREY, ~GREY]), "PNG"), r"heat maps.*np\.save"),
        ("7.png", pillow(GREY, "PNG", palette=np.arange(768) % 256), "heat maps"),
        ("7.png", pillow(np.dstack([GREY * 0, GREY]), "PNG"), "transparency varies"),
        ("7.npz", npz(anomaly=SCORES, classes=GREY), r"np\.savez_compressed.*anomaly, classes"),
        ("7.npz", npz(np.array({})), "Pickled"),
        ("7.npz", npz(SCORES)[:-30], r"Damaged \.npz"),
        ("7.tif", pillow(GREY, "TIFF", save_all=True, append_images=[Image.fromarray(GREY)]), "pages"),
        ("7.tif", pillow(GREY, "TIFF", compression="jpeg"), "compression other than"),
        ("7.tif", pillow(SCORES, "TIFF")[:-9], "Incomplete"),
        ("7.tif", wrap_tiff([b"x"], tags_of(GREY) | {322: 1 << 15, 323: 1 << 15}), "far larger"),
        ("7.tif", wrap_tiff([zlib.compress(bytes(2000))], tags_of(GREY) | {322: 32, 323: 32}), "Damaged"),
        ("7.tif", wrap_tiff([b"x"], tags_of(GREY)), "Damaged TIFFs"),
        ("7.tif", pillow(GREY, "TIFF", tiffinfo={262: 0}), "white is zero"),
        ("7.tif", pillow(MASK, "TIFF", tiffinfo={262: 0}), "white is zero"),
        ("7.tif", pillow(GREY, "TIFF", tiffinfo={274: 4}), "turned or flipped"),
        ("7.tif", pillow(GREY, "TIFF", palette=np.zeros(768, int)), "one colour"),
        ("7.tif", wrap_tiff([b"x"], tags_of(GREY) | {258: 64, 277: 3, 339: 3}), "channels of 64 bits"),
        ("7.tif", pillow(SCORES * np.nan, "TIFF"), "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(tmp_path, name, data, words):
    folder = write_folder(tmp_path / "maps", {f"s/{name}": data})
    with pytest.raises(InvalidSubmission, match=words):
        scores_in(folder)
    with pytest.raises(roadboard.RoadboardError, match=words):
        roadboard.pack(folder, tmp_path / "packed")


def test_a_whole_submission_from_torch_save_is_named(tmp_path):
    with pytest.raises(InvalidSubmission, match=r"torch\.save"):
        scores_in(write(tmp_path / "all.pt", TORCH))


def test_text_tables_are_named_even_if_they_pass_a_limit(tmp_path):
    file = write(tmp_path / "file", tar_bytes({"s/7.csv": b"0.0," * (4 << 20)}))
    with small_bases(), pytest.raises(InvalidSubmission, match=r"(?s)limit.*Text tables"):
        scores_in(file)


def test_sizes_are_checked_before_unpacking(tmp_path):
    blank = np.zeros((4000, 4000), np.uint8)
    for data in (npz(blank), encode_tiff(blank)):
        folder = write_folder(tmp_path, {"s/7": data})
        tracemalloc.start()
        with pytest.raises(InvalidSubmission, match="wrong shape"):
            scores_in(folder)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < blank.size / 8


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_filter_of_a_grey_png(dtype):
    rng = np.random.default_rng(0)
    for height, width, top in itertools.product([1, 40], [1, 2, 70], [4, np.iinfo(dtype).max]):
        pixels = rng.integers(0, top, (height, width), dtype)
        rows = filter_rows(pixels, rng.integers(0, 5, height).tolist())
        png = Png.parse(wrap(rows, width, height, 8 * pixels.itemsize))
        assert np.array_equal(stored_pixels(png), pixels)
        assert np.array_equal(png.pixels(), pixels)
        with pytest.raises(Problem, match="Corrupt"):
            stored_pixels(Png.parse(wrap(b"\5" + rows[1:], width, height, 8 * pixels.itemsize)))


@pytest.mark.parametrize("name", ["s/7.npy", "s/7.npz"])
def test_a_zip_is_checked_to_its_end(tmp_path, name):
    """Of a map that is far longer than the head, and that unpacks from little."""
    frames = FrameList("obstacle", [Frame("s", "7", 600, 600)])
    data = zip_bytes({"s/7.npy": npy(np.eye(600))})
    for field in (None, 16, 20, 24):  # The checksum and the two sizes.
        changed = bytearray(data)
        if field:
            at = data.rindex(b"PK\1\2") + field
            struct.pack_into("<I", changed, at, struct.unpack_from("<I", data, at)[0] - 9)
        file = write(tmp_path / "file", tar_bytes({name: changed}) if name.endswith("z") else bytes(changed))
        with pytest.raises(InvalidSubmission, match=r"Damaged|Incomplete") if field else nullcontext():
            roadboard.check(frames, file)


def test_deflate64(tmp_path):
    data = deflate64_zip({"notes": b"Hello", "empty": b"", "s/7.npy": npy(SCORES)})
    assert np.array_equal(scores_in(write(tmp_path / "file", data)), SCORES)
    entry = data.rindex(b"PK\1\2")
    for field in (16, 20, 24):  # The checksum and the two sizes.
        damaged = bytearray(data)
        struct.pack_into("<I", damaged, entry + field, 200)
        with pytest.raises(InvalidSubmission, match=r"Damaged|Incomplete"):
            scores_in(write(tmp_path / "file", bytes(damaged)))


def test_deflate64_keeps_none_of_the_file_in_memory(tmp_path):
    noise = np.random.default_rng(0).random((500, 500))
    file = write(tmp_path / "file", deflate64_zip({"s/7.npy": npy(noise)}))
    frames = FrameList("obstacle", [Frame("s", "7", *noise.shape)])
    roadboard.check(frames, file)
    tracemalloc.start()
    roadboard.check(frames, file)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < noise.nbytes / 8


def test_deflate64_pays_for_what_is_unpacked_and_never_read(tmp_path):
    file = write(tmp_path / "file", deflate64_zip({f"notes{n}": b" " * (1 << 20) for n in range(20)}))
    with small_bases(), pytest.raises(InvalidSubmission, match="limit"):
        scores_in(file)
