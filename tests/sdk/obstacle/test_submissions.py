"""Which frame a map is for, and maps that are not valid."""

import io
import zlib

import h5py
import numpy as np
import pytest
from PIL import Image

import roadboard
from roadboard import InvalidSubmission
from roadboard.v1.obstacle_pb2 import ObstacleSubmission
from tests.support import panoptic
from tests.support.obstacle import hdf5, npy, prepare, write_folder
from tests.support.panoptic import message, tar_bytes, write, zip_bytes
from tests.support.pngs import encode_png, wrap

LABEL = np.array([[1, 0, 0], [0, 0, 255]])
GOOD = LABEL.astype(np.float32) % 255
RIGHT, WRONG = npy(GOOD), npy(-GOOD)
ONE = {("seq_1", "7"): LABEL}


def report(score, files, labels=ONE, **options):
    with pytest.raises(InvalidSubmission) as caught:
        score(labels, files if isinstance(files, bytes) else zip_bytes(files), **options)
    return "\n".join(caught.value.problems)


@pytest.mark.parametrize(
    ("files", "ignored"),
    [
        ({"7.npy": RIGHT}, 0),
        ({"out/Method/Dataset-test/7.hdf5": hdf5(GOOD)}, 0),
        ({"seq_1/7": RIGHT, "README": b"Hello"}, 0),
        ({"seq_1/7.PNG": hdf5(GOOD[None, :, :, None])}, 0),
        ({"seq_1/7.npy": npy(GOOD[None].astype(">f8")), "seq_1/8.npy": RIGHT[:20]}, 1),
        ({"town/7.npy": RIGHT + bytes(17 << 20), "seq_1/7.npy": RIGHT}, 1),
        ({"seq_1/7.npy": npy(GOOD > 0), "seq_2/7.npy": WRONG}, 1),
        ({"town/7.npy": RIGHT[:20], "lane/7.npy": WRONG, "seq_1/7.npy": npy(GOOD.astype(np.int64))}, 2),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_maps_find_their_frames(score, files, ignored):
    result = score(ONE, zip_bytes(files))
    assert (result.metrics["auroc"], result.ignored_frames) == (1, ignored)


def test_a_map_of_another_sequence_never_stands_in(score):
    assert "Missing frames (1): seq_1,7" in report(score, {"seq_2/7.npy": RIGHT})
    assert "Missing frames (2)" in report(score, {"7.npy": RIGHT}, ONE | {("seq_2", "7"): LABEL})
    assert "Repeated frames (1)" in report(score, {"town/7.npy": RIGHT, "lane/7.npy": RIGHT})
    assert "Repeated frames (1)" in report(score, {"seq_1/7.npy": RIGHT, "seq_1/7.h5": hdf5(GOOD)})
    two = ONE | {("seq_1", "8"): LABEL}
    assert "Missing frames (1): seq_1,8" in report(score, {"town/8.npy": RIGHT, "seq_1/7.npy": RIGHT}, two)
    assert "NaN" in report(score, {"7.npy": npy(GOOD * np.nan)})
    other = {"test": {("town", "7"), ("lane", "9")}}
    for name in ("town/7.npy", "flat/9.npy"):
        assert 'the split "test" (1)' in report(
            score, {"seq_1/7.npy": RIGHT, name: RIGHT}, other_splits=other
        )


def on_void(value, dtype):
    scores = GOOD.astype(dtype)
    scores[1, 2] = value
    return npy(scores)


def colour_png():
    out = io.BytesIO()
    Image.new("RGB", (3, 2), "red").save(out, "PNG")
    return out.getvalue()


def npy_header(shape):
    out = io.BytesIO()
    np.lib.format.write_array_header_1_0(out, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return out.getvalue()


def chunk_bomb(file, **options):
    dataset = file.create_dataset("value", (2, 3), "f4", chunks=(2, 3), compression="gzip", **options)
    dataset.id.write_direct_chunk((0, 0), zlib.compress(bytes(1 << 24)))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        *(
            (on_void(value, dtype), "NaN or infinity (1): seq_1,7")
            for value in (np.nan, -np.inf, np.inf)
            for dtype in ("f2", ">f2", "f4", "f8")
        ),
        (npy(GOOD.T), "(3, 2) instead of (2, 3), so it seems transposed"),
        (npy(np.stack([GOOD, GOOD])), "wrong shape"),
        (npy(np.array({"a": 1}), allow_pickle=True), "Pickled"),
        (npy(GOOD.astype(complex)), "not real numbers"),
        (RIGHT[:-1], "Incomplete"),
        (RIGHT[:30], "header is damaged or cut off"),
        (npy_header((10**9, 10**9)), "wrong shape"),
        (colour_png(), "8-bit colour"),
        (wrap(b"", 10**6, 10**6), "wrong shape"),
        (encode_png(GOOD.astype(np.uint8))[:-20], "incomplete"),
        (hdf5(GOOD)[:-10], "Incomplete"),
        (hdf5(build=lambda file: file.create_dataset("scores", data=GOOD)), 'without a dataset "value"'),
        (hdf5(build=lambda file: file.create_group("value")), 'without a dataset "value"'),
        (hdf5(shape=(10**6, 10**6), dtype="f4", chunks=(99, 99)), "wrong shape"),
        (hdf5(shape=(2, 3), dtype="f4", maxshape=(None, None), chunks=(9999, 9999)), "far larger"),
        (hdf5(build=chunk_bomb), "Damaged HDF5"),
        (hdf5(build=lambda file: chunk_bomb(file, shuffle=True)), "Damaged HDF5"),
        (npy_header((19, 2, 3)) + bytes(17 << 20), "wrong shape"),
        (hdf5(np.full((2, 3), b"x")), "not real numbers"),
        (zip_bytes({"shard": RIGHT}), "it is a zip file"),
        (RIGHT + bytes(17 << 20), "over the limit of 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_map(score, data, words):
    assert words in report(score, {"seq_1/7.npy": data})


def test_hdf5_files_that_point_elsewhere_are_never_followed(score, tmp_path):
    """Each points at a valid map, so following it would give a score."""
    target = str(write(tmp_path / "target.h5", hdf5(GOOD)))
    raw = str(write(tmp_path / "raw", GOOD.tobytes()))
    layout = h5py.VirtualLayout((2, 3), "f4")
    layout[:] = h5py.VirtualSource(target, "value", (2, 3))
    builders = [
        lambda file: file.update(value=h5py.ExternalLink(target, "value")),
        lambda file: file.update(value=h5py.SoftLink("/far"), far=h5py.ExternalLink(target, "value")),
        lambda file: file.create_virtual_dataset("value", layout),
        lambda file: file.create_dataset("value", (2, 3), "f4", external=[(raw, 0, 24)]),
    ]
    for build in builders:
        assert "never followed" in report(score, {"seq_1/7.hdf5": hdf5(build=build)})


def test_files_for_the_other_track(score, tmp_path):
    images = [panoptic.Image([20000])]
    assert "meant for the panoptic track" in report(score, panoptic.shard(images))
    with roadboard.ObstacleWriter(tmp_path / "packed") as writer:
        writer.add("seq_1", "7", GOOD)
    truth = panoptic.prepare(images, tmp_path / "truth")
    for file in (tmp_path / "packed", write(tmp_path / "maps", tar_bytes({"seq_1/7.npy": RIGHT}))):
        with pytest.raises(InvalidSubmission, match="meant for the obstacle track"):
            roadboard.score(truth, file)
    assert "A single score map" in report(score, RIGHT)


def test_the_protobuf_as_its_comments_describe_it(score):
    def submission(*fields):
        return message((2, "M"), (10, message((1, message((1, "seq_1"), (2, "7"), (3, 2), (4, 3), *fields)))))

    # 513 2 2 above 1 1 1: the differences' low bytes, then their high bytes.
    planes = zlib.compress(bytes([1, 2, 2, 0, 255, 255, 2, 0, 0, 254, 255, 255]))
    assert score(ONE, submission((5, 4), (6, planes))).details["threshold"] == np.float32(513 / 65535)
    assert "does not unpack" in report(score, submission((5, 2), (6, planes)))
    assert "unknown type" in report(score, submission((6, planes)))


def test_the_writer(tmp_path):
    with roadboard.ObstacleWriter(tmp_path / "out", roadboard.SubmissionInfo(method="M")) as writer:
        writer.add("a", "1", GOOD[None])
        for scores, complaint in ((GOOD * np.nan, "NaN"), (np.zeros((2, 3, 4)), "height by width")):
            with pytest.raises(ValueError, match=complaint):
                writer.add("a", "2", scores)
    whole = ObstacleSubmission.FromString((tmp_path / "out").read_bytes())
    assert (whole.unique_method_name, [frame.width for frame in whole.score_maps.frames]) == ("M", [3])


def test_packing_refuses_what_could_not_be_used(tmp_path):
    folder = write_folder(tmp_path / "maps", {"a/1.npy": RIGHT})
    for out, options, complaint in [
        (folder, {}, "must name a file"),
        (tmp_path / "no/out", {}, "folder that exists"),
        (tmp_path / "out", {"eight_bit_range": np.array([1, 1])}, "range is empty"),
        (tmp_path / "out", {"info": roadboard.SubmissionInfo(description="x" * 50_000)}, "48 KiB"),
    ]:
        with pytest.raises(roadboard.RoadboardError, match=complaint):
            roadboard.pack(folder, out, **options)
    assert list(tmp_path.iterdir()) == [folder]


def test_constant_maps_pack_to_eight_bits(score, tmp_path):
    roadboard.pack(
        write_folder(tmp_path / "maps", {"seq_1/7.npy": npy(GOOD * 0)}), tmp_path / "out", eight_bit=True
    )
    assert score(ONE, (tmp_path / "out").read_bytes()).metrics["auroc"] == 0.5


def test_packing_bad_maps_gives_one_report_and_no_file(tmp_path):
    folder = write_folder(
        tmp_path / "maps", {"a/1.npy": RIGHT, "a/2.npy": npy(GOOD * np.nan), "a/3.jpg": b"\xff\xd8\xff"}
    )
    with pytest.raises(InvalidSubmission, match=r"(?s)3.jpg.*NaN"):
        roadboard.pack(folder, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("data", [RIGHT, hdf5(GOOD, compression="gzip")], ids=["npy", "hdf5"])
def test_damage_gives_a_report_that_does_not_depend_on_the_labels(tmp_path, data):
    truth = prepare(ONE, tmp_path / "truth")
    rng = np.random.default_rng(0)

    def verdict(action):
        try:
            return action(truth, tmp_path / "maps", jobs=1).frames
        except InvalidSubmission as invalid:
            return invalid.problems

    verdicts = []
    for _ in range(150):
        damaged = bytearray(data)
        damaged[rng.choice(np.flatnonzero(np.frombuffer(data, np.uint8)))] = rng.integers(256)
        write(tmp_path / "maps/seq_1/7", bytes(damaged))
        verdicts.append(verdict(roadboard.score))
        assert verdicts[-1] == verdict(roadboard.check)
    assert sum(isinstance(found, list) for found in verdicts) > 30
