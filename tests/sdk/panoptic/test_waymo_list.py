"""Checking a file against Waymo's own list of frames."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import roadboard
from roadboard.dataset.frame_list import FrameList
from roadboard.tracks.panoptic.waymo_server import read_frame_list, server_warnings
from roadboard_cli.main import app
from tests.support.panoptic import ROAD, Image, prepare, shard, tar_bytes, write, zip_bytes
from tests.support.requirements import ROOT

TIME = 1_553_735_853_462_203
LIST = f"a_1,{TIME}\nb_2,{TIME + 1}\n"
ACCOUNT = "team@example.org"
REAL = ROOT.parent / "shared/data/waymo"


@pytest.fixture(scope="module")
def images():
    pngs = [
        cv2.imencode(".png", np.eye(rows, 1920, dtype=np.uint16) * ROAD * 1000)[1] for rows in (1280, 886)
    ]
    return [
        Image([0], context=context, timestamp=time, camera=camera, png=pngs[camera > 3].tobytes())
        for context, time in (("a_1", TIME), ("b_2", TIME + 1))
        for camera in range(1, 6)
    ]


@pytest.fixture
def listed(tmp_path):
    return write(tmp_path / "2d_pvps_validation_frames.txt", LIST.encode())


def problems(split, file):
    with pytest.raises(roadboard.InvalidSubmission) as invalid:
        roadboard.check(split, file)
    return invalid.value.problems


@pytest.mark.parametrize(
    "text",
    [LIST, "\ufeff" + LIST.replace("\n", "\r\n") + "\r\n", LIST.strip().replace(",", "; "), LIST * 2],
    ids=["plain", "Windows", "spreadsheet", "repeated"],
)
def test_a_whole_file_passes_and_frames_between_are_left_out(tmp_path, images, text):
    data = tar_bytes({"./a.binproto": shard([*images, replace(images[0], timestamp=5)], account=ACCOUNT)})
    receipt = roadboard.check(write(tmp_path / "list", text.encode()), write(tmp_path / "file", data))
    assert (receipt.frames, receipt.ignored_frames, receipt.warnings) == (10, 1, ())


def test_faults_have_the_words_of_a_site(tmp_path, images, listed):
    file = write(tmp_path / "file", shard([*images[:8], images[0], replace(images[8], png=images[0].png)]))
    found = problems(listed, file)
    assert found == problems(prepare(images, tmp_path / "truth"), file)
    assert [line.partition(" (")[0] for line in found] == [
        "Images of the wrong size",
        "Missing frames",
        "Repeated frames",
    ]


def test_a_file_for_another_split_is_named_as_such(tmp_path, images, listed):
    others = [replace(image, context=f"test_{image.context}") for image in images]
    assert "another split" in problems(listed, write(tmp_path / "file", shard(others)))[-1]
    for mixed in ([], [*others, replace(images[0], timestamp=1)]):
        assert "another split" not in str(problems(listed, write(tmp_path / "file", shard(mixed))))


def test_what_only_waymo_asks_is_a_warning(tmp_path, images, listed):
    file = write(tmp_path / "file", zip_bytes({"a": shard(images, method=None)}))
    warnings = roadboard.check(listed, file).warnings
    for warning, word in zip(warnings, ["account_name", "unique_method_name", "zip"], strict=True):
        assert word in warning
    with write(file, shard(images)).open("ab") as sparse:
        sparse.truncate(2**31)
    [warning] = server_warnings(file, roadboard.SubmissionInfo(ACCOUNT, "Mine"))
    assert "2 GiB" in warning


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "lists no frames"),
        (b"a_1\n", "Line 1 .* not `context,timestamp`"),
        (b"a_1,5\na_1,1.55374E+15\n", "Line 2 .* spreadsheet"),
        (b"a_1," + b"1" * 5000, "Line 1"),
        (LIST.encode("utf-16"), "Save it as UTF-8"),
        (shard([Image([1])]), "comes first"),
    ],
    ids=range(6),
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, data, complaint):
    with pytest.raises(roadboard.InvalidLabels, match=complaint):
        roadboard.check(write(tmp_path / "list.txt", data), tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sites_list_is_still_read_under_any_name(tmp_path, images, listed, encoding):
    text = json.dumps(FrameList("panoptic", read_frame_list(listed).frames).to_json())
    saved = write(tmp_path / "frames.txt", f"\n{text}".encode(encoding))
    assert roadboard.check(saved, write(tmp_path / "file", shard(images))).warnings == ()


def test_the_command(tmp_path, images, listed):
    file = str(write(tmp_path / "file", shard(images, method=None)))
    output = CliRunner().invoke(app, ["check", str(listed), file]).output
    assert ("all 10 images" in output, "when you submit it" in output) == (True, False)
    assert "does not exist" in str(CliRunner().invoke(app, ["check", "tutorial/lost.txt", file]).exception)


@pytest.mark.skipif(not REAL.is_dir(), reason="needs Waymo's files")
def test_waymos_real_lists_and_sizes(tmp_path):
    validation, test = (
        read_frame_list(REAL / f"2d_pvps_{name}_frames.txt") for name in ("validation", "test")
    )
    assert (len(validation.frames), len(test.frames)) == (5 * 1930, 5 * 3948)
    truth = roadboard.import_labels("waymo", REAL / "pvps_data_one_frame.tfrecord", tmp_path / "truth")
    line = str(truth.frames[0]).rpartition(",")[0]
    assert sorted(read_frame_list(write(tmp_path / "list", line.encode())).frames) == sorted(truth.frames)
