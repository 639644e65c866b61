"""A site with a step challenge of an organizer's own classes."""

import csv
import io
import shutil

import pytest
from markupsafe import escape

import roadboard
from roadboard.dataset.frame_list import FrameList
from roadboard_server.errors import Conflict
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.panoptic import write, zip_bytes
from tests.support.requirements import ROOT
from tests.support.step import png_files, prepare, rgb, street
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, VALIDATION

ODD_NAME = r"=<b>car</b> & \input{x}_%"
CLASSES = {"names": {0: "road", 10: "sky", 11: "person", 13: ODD_NAME, 40: "boat"}, "things": [11, 13]}


@pytest.fixture
def world(make_world):
    return make_world()


@pytest.fixture
def challenge_file(tmp_path):
    prepare(tmp_path / "validation", street(5), CLASSES)
    prepare(tmp_path / "test", street(1, shift=3, prefix="hidden"), CLASSES)
    return write(tmp_path / "challenge.toml", CHALLENGE_FILE.encode())


def test_from_the_challenge_file_to_the_exports(world, challenge_file):
    apply_challenge(world.site, challenge_file)
    team, visitor = world.team("a"), world.visitor
    good, poor = (
        team.submit(
            zip_bytes(png_files(street(5, shift, ids))), VALIDATION, method=method, visibility="public"
        )
        for method, shift, ids in (("Good", 0, (1, 1, 1)), ("Poor", 2, (1, 1, 2)))
    )
    world.score_all()
    rows = list(csv.DictReader(io.StringIO(visitor.get(f"{VALIDATION}/leaderboard.csv").text)))
    assert [(row["method"], float(row["stq"]) == 1) for row in rows] == [("Good", True), ("Poor", False)]
    latex = visitor.get(f"{VALIDATION}/leaderboard.tex").text
    assert [text in latex for text in (r"\textbf{100.00}", r"input\{x\}\_\%", r"\input")] == [
        True,
        True,
        False,
    ]
    assert team.report(poor)["classes"][ODD_NAME]["iou"] == pytest.approx(2 / 3)
    for address in (
        "/challenges/pvps/validation",
        f"/submissions/{poor}",
        f"/compare?entry={good}&entry={poor}",
    ):
        page = visitor.get(address).text
        assert (escape(ODD_NAME) in page, ODD_NAME in page) == (True, False), address
    refusal = world.organizer.post(f"{CHALLENGE}/baselines", json={"split": "test", "model": "random"})
    assert "is for the obstacle track, and this split is step" in refusal.text


def test_a_team_and_the_worker_check_by_the_splits_classes(world, challenge_file, tmp_path):
    apply_challenge(world.site, challenge_file)
    team, frames = world.team("a"), FrameList.from_json(world.visitor.get(f"{TEST}/frames").content, "site")
    slots, video = team.slots(), street(prefix="hidden")
    video["hidden0/000000"][0] = rgb(1)
    sidewalk = write(tmp_path / "sidewalk.zip", zip_bytes(png_files(video)))
    with pytest.raises(roadboard.InvalidSubmission, match="other than 0, 10 to 11, 13, 40") as invalid:
        roadboard.check(frames, sidewalk)
    video["hidden0/000000"][0] = rgb(40)
    boat = write(tmp_path / "boat.zip", zip_bytes(png_files(video)))
    assert roadboard.check(frames, boat).frames == 3

    refused, scored = (team.submit(file.read_bytes(), method="Mine") for file in (sidewalk, boat))
    world.score_all()
    assert invalid.value.problems[0] in team.report(refused)["error"]
    assert team.report(scored)["metrics"] == roadboard.score(tmp_path / "test", boat).metrics
    assert team.slots() == slots - 1


def test_hidden_labels_cannot_become_public_under_other_names_and_classes(world, challenge_file, tmp_path):
    apply_challenge(world.site, challenge_file)
    shutil.rmtree(tmp_path / "validation labels")
    prepare(tmp_path / "validation", street(1, shift=3, car_ids=(9, 9, 9), prefix="renamed"))
    with pytest.raises(Conflict, match="has had as hidden"):
        apply_challenge(world.site, challenge_file)


def test_the_example_challenge_applies(world, tmp_path):
    prepare(tmp_path / "prepared/validation", street())
    apply_challenge(world.site, shutil.copy(ROOT / "examples/kitti-step.toml", tmp_path / "example.toml"))
    assert "person (11), car (13)" in world.visitor.get("/challenges/kitti-step/validation").text
