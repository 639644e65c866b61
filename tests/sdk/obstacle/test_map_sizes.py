"""When a map of another size than its frame gets through."""

import numpy as np
import pytest

import roadboard
from roadboard import InvalidSubmission
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.frames import Frame
from tests.support.obstacle import hdf5, npy, write_folder
from tests.support.panoptic import write
from tests.support.pngs import encode_png


def split(height=40, width=60, names="1", track="obstacle"):
    return FrameList(track, [Frame("drive", name, height=height, width=width) for name in names])


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def refusal(frames, submission, **options):
    with pytest.raises(InvalidSubmission) as caught:
        roadboard.check(frames, submission, **options)
    return str(caught.value)


def shard(path, name, scores, **options):
    with roadboard.ObstacleWriter(path, **options) as writer:
        writer.add("drive", name, scores)
    return path


@pytest.mark.parametrize(
    "data",
    [
        *(
            npy(noise(*shape))
            for shape in [(10, 15), (1, 1, 10, 15), (10, 15, 1), (32, 32), (40, 30), (1, 1)]
        ),
        npy(noise(80, 120)),
        hdf5(noise(10, 15)),
        encode_png(np.eye(10, 15, dtype=np.uint8)),
    ],
    ids=lambda data: str(len(data)),
)
def test_another_size_needs_the_declaration(tmp_path, data):
    folder = write_folder(tmp_path / "maps", {"drive/1": data})
    message = refusal(split(), folder)
    assert all(remedy in message for remedy in ("--resize", "resize=True", "submit page"))
    assert roadboard.check(split(), folder, resize=True).resize

    packed = tmp_path / "packed"
    roadboard.pack(folder, packed)
    assert "--resize" in refusal(split(), packed)
    assert roadboard.check(split(), packed, resize=True).resize
    for eight_bit in (False, True):
        roadboard.pack(folder, packed, resize=True, eight_bit=eight_bit)
        assert roadboard.check(split(), packed).resize


@pytest.mark.parametrize("resize", [False, True])
@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((60, 40), "transposed"),
        ((1, 16, 10), "transposed"),
        ((19, 10, 15), "one score for each pixel"),
        ((10, 15, 3), "one score for each pixel"),
        ((2400,), "wrong shape"),
        ((1, 150), "flattened"),
        ((2400, 2), "flattened"),
        ((), "wrong shape"),
        ((0, 15), "wrong shape"),
        ((81, 120), "(81, 120)"),
    ],
)
def test_slips_are_refused_and_resizing_is_not_suggested(tmp_path, shape, words, resize):
    folder = write_folder(tmp_path, {"drive/1.npy": npy(noise(*shape))})
    message = refusal(split(), folder, resize=resize)
    assert words in message
    assert "--resize" not in message


@pytest.mark.parametrize("shape", [(2711, 3384), (10**6, 10**6)])
def test_a_declared_size_is_refused_before_it_is_unpacked(tmp_path, shape):
    folder = write_folder(tmp_path, {"drive/1.h5": hdf5(shape=shape, dtype="f8", chunks=(1, 99))})
    assert "over the limit" in refusal(split(2710, 3384), folder, resize=True)


def test_a_shards_declaration_covers_only_its_own_maps(tmp_path):
    declared = shard(tmp_path / "a", "1", noise(10, 15), resize=True)
    plain = shard(tmp_path / "b", "2", noise(40, 60))
    assert roadboard.check(split(names="12"), tmp_path).frames == 2
    assert not roadboard.check(split(names="2"), plain).resize

    shard(plain, "2", noise(10, 15))
    assert "(1): drive,2" in refusal(split(names="12"), tmp_path)
    joined = write(tmp_path / "joined", declared.read_bytes() + plain.read_bytes())
    assert "(1): drive,2" in refusal(split(names="12"), joined)


def test_a_track_that_cannot_resize_says_so(tmp_path):
    with pytest.raises(roadboard.RoadboardError, match="The panoptic track cannot resize"):
        roadboard.check(split(track="panoptic"), tmp_path, resize=True)


def test_asros_maps_fit_10_gb_without_loss_even_if_they_are_noise(tmp_path):
    logits = np.random.default_rng(0).normal(size=(410, 512)).astype(np.float32)
    assert 12_480 * shard(tmp_path / "one", "1", logits, resize=True).stat().st_size < 10**10
