"""A file cannot make the reader work much harder than an honest one, and honest ones never notice."""

import gzip
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import roadboard
from roadboard import InvalidSubmission
from roadboard.frame_lists import FrameList
from roadboard.frames import Frame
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
        with pytest.raises(InvalidSubmission, match=r"limit|overlap|Repeated"):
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
