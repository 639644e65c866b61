"""Tracks from other packages, and the interface that they are written against."""

import ast
import io
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from typer.testing import CliRunner

import roadboard
from roadboard import tracks
from roadboard.tracks.registry import installed_tracks
from roadboard_cli.main import app
from tests.support.panoptic import write
from tests.support.plugins import EXAMPLE, depth_files, installed, npy, write_files, write_package
from tests.support.requirements import ROOT

OURS = ["obstacle", "panoptic", "step"]
SOURCE = (EXAMPLE / "roadboard_depth.py").read_text()


@pytest.fixture
def labels(tmp_path):
    return write_files(tmp_path / "labels", depth_files())


@pytest.fixture
def truth(tmp_path, labels):
    with installed(write_package(tmp_path / "site", "plugin", "depth")):
        yield roadboard.import_labels("depth-maps", labels, tmp_path / "truth")


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_recipe_is_the_example_and_uses_only_the_documented_interface():
    page, project = (ROOT / "docs/tracks.md").read_text(), (EXAMPLE / "pyproject.toml").read_text()
    assert f"```python\n{SOURCE}```" in page
    assert f"```toml\n{project}```" in page
    assert len((SOURCE + project).splitlines()) < 150
    table = page.partition("| For | Names |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", table)) == set(tracks.__all__)
    imported = {
        f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
        for node in ast.walk(ast.parse(SOURCE))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    used = {name for name in imported if name.startswith("roadboard")} - {"roadboard.tracks"}
    used |= {f"roadboard.{name}" for name in re.findall(r"\btracks\.\w+", SOURCE)}
    assert used <= {f"roadboard.tracks.{name}" for name in tracks.__all__}


def test_an_error_in_metres_has_its_own_range(truth, tmp_path):
    files = write_files(tmp_path / "mine", depth_files(3.5))
    result = roadboard.score(truth, files)
    low, high = result.intervals["mae"]
    assert result.metrics["mae"] == pytest.approx(3.5)
    assert 2.5 < low < 3.2 < 3.8 < high < 4.5
    assert result.sequences["drive0"]["mae"] == pytest.approx(3.5 * 0.65)
    assert roadboard.combine(result, [0] * 7 + [2])["rmse"] == pytest.approx(3.5 * 1.35)
    shown = command("score", truth.path, files, "--report", tmp_path / "report.html").output
    assert re.search(rf"MAE \(m\) +3\.50 +{low:.2f} to {high:.2f}", shown)
    assert "In percent: Delta 1." in shown
    report = (tmp_path / "report.html").read_text()
    assert (">3.50<" in report, "drawn here" in report) == (True, False)


def test_an_archive_as_people_save_it_scores_like_the_folder(truth, tmp_path):
    files = depth_files(2) | {"README.txt": b"Mine", "__MACOSX/drive0/._0.npy": b"\0", "other/0.npy": b"\0"}
    files["drive0/0.NPY"] = npy(np.asfortranarray(np.load(io.BytesIO(files.pop("drive0/0.npy")))[None]))
    with zipfile.ZipFile(tmp_path / "mine.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in reversed(files):
            archive.writestr(f"my results/{name}", files[name])
    result = roadboard.score(truth, tmp_path / "mine.zip")
    assert result.metrics == roadboard.score(truth, write_files(tmp_path / "mine", depth_files(2))).metrics
    assert result.ignored_frames == 1


def test_check_and_score_report_every_fault_alike(truth, tmp_path):
    faults = {
        "wrong shape": npy(np.ones((6, 4))),
        "not from 0 to": npy(np.full((4, 6), np.nan)),
        "Pickled": npy(np.full((4, 6), None)),
        "not real numbers": npy(np.ones((4, 6), complex)),
        "Incomplete": npy(np.ones((4, 6)))[:-1],
        "not NumPy": b"",
        "over the limit": bytes(17 << 20),
    }
    files = depth_files() | {f"drive{n}/0.npy": data for n, data in enumerate(faults.values())}
    del files["drive7/1.npy"]
    reports = []
    for read in (roadboard.check, roadboard.score):
        with pytest.raises(roadboard.InvalidSubmission) as invalid:
            read(truth, write_files(tmp_path / "mine", files))
        reports.append(str(invalid.value))
    assert reports[0] == reports[1]
    assert [fault for fault in (*faults, "Missing frames (1): drive7,1") if fault not in reports[0]] == []
    with pytest.raises(roadboard.InvalidSubmission, match="send a folder, tar"):
        roadboard.check(truth, tmp_path / "mine/drive0/1.npy")


def test_the_import_takes_the_tracks_settings_and_no_others(truth, labels, tmp_path):
    out = ("--out", tmp_path / "other")
    assert "--max-depth" in command("import", "--help").output
    picked = write(tmp_path / "frames.txt", b"drive1\ndrive2,0")
    assert command("import", "depth-maps", labels, *out, "--max-depth", 17, "--frames", picked).exit_code == 0
    other = roadboard.open_truth(tmp_path / "other")
    assert (other.settings, len(other.frames)) == ({"max_depth": 17}, 3)
    assert command("import", "depth-maps", labels, *out, "--max-depth", "far").exit_code == 2
    for arguments, reason in (
        (["depth-maps", "--window", 3], "has no window setting"),
        (["depth-maps", "--images", labels], "takes no camera images"),
        (["masks", "--max-depth", 3], "has no max_depth setting"),
        (["masks", "--stills", "--video"], "Give --stills or --video, not both."),
    ):
        assert reason in str(command("import", *arguments, labels, *out).exception)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import a_missing_library", "a_missing_library"),
        ("raise SystemExit(3)", "SystemExit"),
        ("DepthTrack = dict", "no subclass"),
        ("class DepthTrack(tracks.Track): pass", "abstract"),
        ("DepthTrack.name = 'other'", "must be that of its entry point"),
        ("DepthTrack.metrics *= 2", '"mae" cannot name'),
        ("DepthTrack.settings = [tracks.Setting('out', '')]", '"out" cannot name'),
    ],
)
def test_a_broken_track_is_left_out_and_harms_no_other(tmp_path, caplog, capsys, code, reason):
    write_package(tmp_path, "broken", "bad", f"print('noise')\nDepthTrack.name = 'bad'\n{code}")
    with installed(write_package(tmp_path, "plugin", "depth")):
        assert list(installed_tracks()) == [*OURS, "depth"]
    assert reason in caplog.text
    assert capsys.readouterr().out == ""


def test_a_name_cannot_be_taken_over(tmp_path):
    write_package(tmp_path, "impostor", "obstacle", "DepthTrack.name = 'obstacle'")
    with installed(write_package(write_package(tmp_path, "one", "depth"), "two", "depth")):
        assert list(installed_tracks()) == OURS
        assert installed_tracks()["obstacle"].metrics[0].name == "overall"


def test_tracks_may_share_a_format_and_an_option(labels, tmp_path):
    code = """
DepthTrack.name, DepthTrack.import_formats = "rival", ("masks", "depth-maps")
DepthTrack.settings = [tracks.Setting("max_depth", "", len), tracks.Setting("stills", "", str)]
"""
    site, out = write_package(tmp_path / "site", "plugin", "depth"), tmp_path / "truth"
    with installed(write_package(site, "rival", "rival", code)):
        for format, track, depth in (("rival:masks", "rival", 2), ("depth:depth-maps", "depth", 30)):
            assert command("import", format, labels, "--out", out, "--max-depth", 30).exit_code == 0
            found = roadboard.open_truth(out)
            assert (found.track, found.settings) == (track, {"max_depth": depth})
        assert "rival:depth-maps" in str(command("import", "depth-maps", labels, "--out", out).exception)
        ours = command("import", "masks", labels, "--out", out, "--stills")
        assert "SEQUENCE/FRAME.png" in str(ours.exception)


def test_ground_truth_of_a_missing_track_says_so(labels, tmp_path):
    with installed(write_package(tmp_path / "site", "plugin", "depth")):
        truth = roadboard.import_labels("depth-maps", labels, tmp_path / "truth")
    with pytest.raises(roadboard.RoadboardError, match='The track "depth" is not installed'):
        roadboard.score(truth, labels)


def test_the_list_of_commands_loads_no_track():
    code = "from roadboard_cli.main import *; app(['--help'], standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Prepare" in done.stdout
    assert not {"numpy", "roadboard.tracks"} & set(done.stdout.split())
