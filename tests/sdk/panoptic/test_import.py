import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import roadboard
from roadboard import InvalidLabels
from tests.support.panoptic import Image, prepare, random_split, shard, tfrecord, write, write_parquet
from tests.support.pngs import wrap

FIVE_CAMERAS = [
    Image([20000], context=context, timestamp=timestamp, camera=camera, sequence=f"s{timestamp}")
    for context in ("a", "b")
    for timestamp in (2, 10)
    for camera in range(1, 6)
]


def test_the_hash_covers_the_labels_and_not_their_form(tmp_path):
    truths, _ = random_split(0)
    original = prepare(truths, tmp_path / "v1")
    recoded = [
        replace(image, pixels=image.pixels // image.divisor * 50 + image.pixels % image.divisor, divisor=50)
        for image in reversed(truths)
    ]
    as_v2 = roadboard.import_labels("waymo", write_parquet(recoded, tmp_path / "any name"), tmp_path / "v2")
    assert as_v2.hash == original.hash
    truths[3].pixels[0, 0] = 19 * truths[3].divisor
    assert prepare(truths, tmp_path / "changed").hash != original.hash


def test_a_downloaded_folder_with_other_files_in_it(tmp_path):
    write(tmp_path / "data/v1/segment.tfrecord", tfrecord(FIVE_CAMERAS[:10]))
    write(tmp_path / "data/v1/._segment.tfrecord", b"\0\5\x16\7")
    write(tmp_path / "data/README.txt", b"Hello")
    write_parquet(FIVE_CAMERAS[10:], tmp_path / "data/labels.parquet")
    pq.write_table(pa.table({"key.camera_name": [1]}), tmp_path / "data/images.parquet")
    truth = roadboard.import_labels("waymo", [tmp_path / "data", tmp_path / "data/v1"], tmp_path / "truth")
    assert [str(frame) for frame in truth.frames[::5]] == [
        "a,2,FRONT",
        "a,10,FRONT",
        "b,2,FRONT",
        "b,10,FRONT",
    ]


@pytest.mark.parametrize(
    "text",
    [
        b"a,10\nb\n",
        b"\xef\xbb\xbfa,10\r\nb\r\n",
        b"\n  a , 10 \n\n \t\nb,2\nb,10",
        b'"a", "10"\rb,\r,\ra,10',
        b"a\t10\nb;2\nb; 10",
        b"a/s10\nb/s2\nb,10\n",
    ],
)
def test_frame_lists_as_people_save_them(tmp_path, text):
    truth = prepare(FIVE_CAMERAS, tmp_path / "truth", frames=write(tmp_path / "frames.txt", text))
    assert [str(frame) for frame in truth.frames[::5]] == ["a,10,FRONT", "b,2,FRONT", "b,10,FRONT"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"a,2\n\na,1.55E+15\n", "Line 3 .* spreadsheet has rounded"),
        (b"a,2\na,\n", "all of a on line 2, and one frame of it on line 1"),
        (b"c\n", r"c \(line 1\)"),
        (b"b,10\n", r"without all five labels \(1\): b,10 \(no SIDE_RIGHT\)"),
        (b" \n", "lists no frames"),
        ("a,2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_frame_list_that_does_not_fit(tmp_path, text, complaint):
    with pytest.raises(InvalidLabels, match=complaint):
        prepare(FIVE_CAMERAS[:-1], tmp_path / "truth", frames=write(tmp_path / "frames.txt", text))


@pytest.mark.parametrize(
    ("images", "complaint"),
    [
        ([Image([20000, 20000], coverage=[1, 0])], "covered by 0 cameras"),
        ([Image([20000, 20000], coverage=[1])], "size differs"),
        ([Image([29000])], "class above 28"),
        ([Image([1]), Image([2])], "labelled twice"),
        ([Image([1], png=wrap(b"", 20_000, 20_000))], "over the limit"),
        ([], "No panoptic labels"),
    ],
)
def test_bad_labels_leave_nothing_behind(tmp_path, images, complaint):
    with pytest.raises(InvalidLabels, match=complaint):
        prepare(images, tmp_path / "truth")
    assert [path.name for path in tmp_path.iterdir()] == ["truth.tfrecord"]


@pytest.mark.parametrize(
    ("name", "spoil", "complaint"),
    [
        ("a.tfrecord", lambda data: data[:-9], "incomplete"),
        ("a.tfrecord", lambda data: data[:-9] + b"x" + data[-8:], "checksum"),
        ("a.tfrecord", lambda data: b"<html>Sign in</html>", "neither"),
        ("a.parquet", lambda data: data[:-9], "incomplete or damaged"),
    ],
)
def test_a_broken_download_is_not_skipped(tmp_path, name, spoil, complaint):
    good = (
        write_parquet(FIVE_CAMERAS, tmp_path / name).read_bytes()
        if "parquet" in name
        else tfrecord(FIVE_CAMERAS)
    )
    write(tmp_path / "data" / name, spoil(good))
    with pytest.raises(InvalidLabels, match=complaint):
        roadboard.import_labels("waymo", tmp_path / "data", tmp_path / "truth")


def test_import_replaces_a_truth_and_nothing_else(tmp_path):
    first = prepare(FIVE_CAMERAS, tmp_path / "truth")
    with pytest.raises(InvalidLabels):
        prepare([Image([29000])], tmp_path / "truth")
    assert roadboard.open_truth(tmp_path / "truth").hash == first.hash
    assert len(prepare(FIVE_CAMERAS[:5], tmp_path / "truth").frames) == 5

    write(tmp_path / "thesis/labels.bin", b"precious")
    with pytest.raises(InvalidLabels, match="not a prepared truth"):
        prepare(FIVE_CAMERAS, tmp_path / "thesis")
    assert (tmp_path / "thesis/labels.bin").read_bytes() == b"precious"


def test_a_damaged_or_newer_truth_is_refused(tmp_path):
    truth = prepare(FIVE_CAMERAS, tmp_path / "truth")
    records, manifest = truth.path / "labels.bin", truth.path / "truth.json"
    records.write_bytes(records.read_bytes()[:-2] + b"xx")
    with pytest.raises(InvalidLabels, match="damaged"):
        roadboard.score(truth, write(tmp_path / "file", shard(FIVE_CAMERAS)))
    content = json.loads(manifest.read_text())
    for change, complaint in (
        ({"frames": content["frames"][1:]}, "damaged"),
        ({"format_version": 99}, "newer"),
    ):
        manifest.write_text(json.dumps(content | change))
        with pytest.raises(InvalidLabels, match=complaint):
            roadboard.open_truth(truth.path)
