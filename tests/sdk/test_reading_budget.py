"""A file cannot make the reader work much harder than an honest one, and honest ones never notice."""

import gc
import gzip
import struct
import weakref
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import roadboard
from roadboard import InvalidSubmission
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame
from roadboard.errors import OverLimit
from roadboard.tracks.obstacle.hdf5 import read_hdf5
from tests.support import obstacle
from tests.support.fuzzing import MOST_WORK, small_bases, work_of_checking
from tests.support.panoptic import Image, shard, tar_bytes, write, zip_bytes
from tests.support.pngs import chunk, encode_png, filter_rows
from tests.support.stuffing import STUFFINGS, Split, packed

SLOW = Path(__file__).parents[3] / "shared/cases/slow"
SPLIT = Split(12, 48, 64)
WAYMO_TEST = FrameList("panoptic", [Frame(str(n // 495), f"{n},FRONT", 1280, 1920) for n in range(19_800)])


@pytest.fixture(scope="module")
def truths(tmp_path_factory):
    return {track: SPLIT.prepare(track, tmp_path_factory.mktemp(track) / "truth") for track in STUFFINGS}


@pytest.fixture(scope="module")
def honest_work(truths, tmp_path_factory):
    file, work = tmp_path_factory.mktemp("honest") / "file", {}
    for track, truth in truths.items():
        roadboard.check(
            truth, write(file, SPLIT.honest(track))
        )  # Loading the kernels is not the file's work.
        work[track] = work_of_checking(truth, file)
    return work


@pytest.mark.parametrize(
    ("track", "kind"), [(track, kind) for track in STUFFINGS for kind in STUFFINGS[track]]
)
def test_much_stuffing_is_refused_after_bounded_work(truths, honest_work, tmp_path, track, kind):
    file = write(tmp_path / "file", STUFFINGS[track][kind](SPLIT, 300_000))
    with small_bases():
        with pytest.raises(InvalidSubmission, match=r"limit|overlap|Repeated|Damaged HDF5"):
            roadboard.score(truths[track], file)
        assert work_of_checking(truths[track], file) <= MOST_WORK * honest_work[track]


@pytest.mark.parametrize("kind", ["pax records", "skipped members", "fields in frames"])
def test_a_large_split_gives_junk_no_more_room(tmp_path, kind):
    file = write(tmp_path / "file", STUFFINGS["panoptic"][kind](SPLIT, 300_000))
    with small_bases(), pytest.raises(InvalidSubmission, match="limit"):
        roadboard.check(WAYMO_TEST, file)


@pytest.mark.skipif(not SLOW.is_dir(), reason="needs ../shared")
@pytest.mark.parametrize("name", ["pax-headers.tar.gz", "tiny-fields.binproto.gz"])
def test_the_known_slow_files(truths, name):
    for action, split in ((roadboard.score, truths["panoptic"]), (roadboard.check, WAYMO_TEST)):
        with pytest.raises(InvalidSubmission, match="more work to read"):
            action(split, SLOW / name)


def uncompressed_png(pixels):
    plain = encode_png(pixels)
    return plain[:33] + chunk(b"IDAT", zlib.compress(filter_rows(pixels, [0]), 0)) + plain[-12:]


@pytest.mark.parametrize("encode", [encode_png, uncompressed_png])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zip_bytes({"shard": data})])
def test_a_panoptic_file_for_a_far_larger_data_set(truths, tmp_path, encode, pack):
    images = [replace(image, png=encode(image.pixels)) for image in SPLIT.images]
    others = [replace(images[0], context="other", timestamp=n) for n in range(100 * len(images))]
    file = write(tmp_path / "file", pack(shard([*others, *images])))
    with small_bases():
        assert roadboard.check(truths["panoptic"], file).ignored_frames == len(others)


@pytest.mark.parametrize("pack", [tar_bytes, zip_bytes])
@pytest.mark.parametrize("other", ["other{}/0", "other{}/unknown"])
def test_blank_maps_for_a_far_larger_data_set(tmp_path, pack, other):
    """They unpack to a thousand times their size, as a bomb does."""
    blank = obstacle.npy(np.zeros((256, 256)))
    file = write(tmp_path / "file", pack({other.format(n): blank for n in range(60)} | {"s/0": blank}))
    with small_bases():
        assert roadboard.check(FrameList("obstacle", [Frame("s", "0", 256, 256)]), file).ignored_frames == 60


@pytest.mark.parametrize(
    "encode",
    [
        lambda pixels: uncompressed_png(pixels * 0),
        lambda pixels: encode_png(pixels, interlaced=True),
        lambda pixels: encode_png(pixels, piece=2 * pixels.shape[1]),
    ],
    ids=["level 0", "interlaced noise", "a chunk per row"],
)
def test_the_costliest_honest_labels(tmp_path, encode):
    rng, frames = np.random.default_rng(0), [Frame("ctx", f"{n},FRONT", 300, 400) for n in range(10)]
    ids = {n: (n, True) for n in range(2258)}
    images = [
        Image([0], ids, timestamp=n, png=encode(rng.integers(0, 29_000, (300, 400), np.uint16)))
        for n in range(len(frames))
    ]
    with small_bases():
        assert roadboard.check(FrameList("panoptic", frames), write(tmp_path / "file", packed(shard(images))))


def check_map(tmp_path, data, size=(8, 8)):
    return roadboard.check(
        FrameList("obstacle", [Frame("s", "0", *size)]), write(tmp_path / "file", tar_bytes({"s/0": data}))
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": 0},
        {"compression": 9, "chunks": (1, 400)},
        {"compression": 1, "chunks": (299, 399), "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
    ],
    ids=str,
)
@pytest.mark.parametrize("noise", [0, 1])
def test_the_costliest_honest_hdf5_files(tmp_path, options, noise):
    scores = noise * np.random.default_rng(0).random((300, 400))
    with small_bases():
        assert check_map(tmp_path, obstacle.hdf5(scores, **options), scores.shape)


@pytest.mark.parametrize("steps", range(0, 24, 3))
def test_an_hdf5_file_is_let_go_wherever_the_budget_ends(steps):
    """One that the library still holds crashes Python at its exit."""
    data, left = memoryview(obstacle.hdf5(np.eye(8), chunks=(2, 2), compression="lzf")), iter(range(steps))

    def spend(amount, what):
        if next(left, None) is None:
            raise OverLimit(what)

    with pytest.raises(OverLimit):
        read_hdf5(data, (8, 8), spend)
    held = weakref.ref(data)
    del data
    gc.collect()
    assert held() is None


def test_a_loop_in_an_hdf5_heap_is_not_followed(tmp_path):
    data = bytearray(obstacle.hdf5(np.eye(8)))
    first_free, start = struct.unpack_from("<QQ", data, data.index(b"HEAP") + 16)
    struct.pack_into("<Q", data, start + first_free, first_free)
    with pytest.raises(InvalidSubmission, match="Damaged HDF5"):
        check_map(tmp_path, bytes(data))


@pytest.mark.parametrize("levels", [9, 200])
def test_an_hdf5_index_that_fans_out_is_not_walked(tmp_path, levels):
    """Each node names the one below it 64 times, and the last is empty."""
    data = bytearray(obstacle.hdf5(np.eye(8), chunks=(4, 4), compression="gzip"))
    root, below = data.index(b"TREE\1"), 0
    for level in range(levels):
        children = [struct.pack("<II4Q", 1, 0, 8 * n, 0, 0, below) for n in range(65)]
        node = (
            b"TREE\1" + struct.pack("<BH", level, 64 * bool(level)) + b"\xff" * 16 + b"".join(children)[:-8]
        )
        below = len(data)
        data += node
    data[root : root + len(node)] = node
    struct.pack_into("<Q", data, 40, len(data))
    if levels > 16:
        with pytest.raises(InvalidSubmission, match="Damaged HDF5"):
            check_map(tmp_path, bytes(data))
    else:
        assert "Constant maps" in check_map(tmp_path, bytes(data)).warnings[0]


def test_hdf5_chunks_that_were_never_written_hold_the_fill_value(tmp_path):
    def build(file):
        file.create_dataset("value", (8, 8), "f4", chunks=(4, 4), compression="gzip", fillvalue=3)[:4] = 3

    assert "Constant maps" in check_map(tmp_path, obstacle.hdf5(build=build)).warnings[0]
