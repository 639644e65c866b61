"""The declaration that maps cover their frames at another size, from the upload to the report."""

import hashlib
import re

import pytest

import roadboard
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.small_maps import (
    HIDDEN,
    LABEL,
    PUBLIC,
    SMALL,
    join_roads,
    prepare_roads,
    write_roads,
    zipped_maps,
)
from tests.support.tus import begin, create, send
from tests.support.world import TEST, url

DATA = zipped_maps()


@pytest.fixture
def team(world, tmp_path):
    apply_challenge(world.site, write_roads(tmp_path))
    return join_roads(world.person("a"))


def remaining(team):
    return team.do("GET", f"{HIDDEN}/quota")["remaining"]


def checkbox(world, team, path):
    return re.findall(r'<input type="checkbox" name="resize"[^>]*>', world.page_for(team, path))


@pytest.mark.parametrize("has_failed", [False, True])
def test_sending_it_again_with_the_declaration_is_a_new_submission(world, team, has_failed):
    forgot = team.submit(DATA, HIDDEN, method="M")
    if has_failed:
        world.score_all()
    asked = {"sha256": hashlib.sha256(DATA).hexdigest(), "details": {"method": "M", "resize": True}}
    assert not team.do("POST", f"{HIDDEN}/preview", **asked)["is_repeat"]
    declared = team.submit(DATA, HIDDEN, method="M", resize=True)
    assert team.submit(DATA, HIDDEN, method="M", resize=True) == declared != forgot
    world.score_all()
    assert "--resize" in team.report(forgot)["error"]
    report = team.report(declared)
    assert (report["resize"], report["metrics"]["auroc"], remaining(team)) == (True, 1, 2)
    assert "at another size" in world.page_for(team, f"/submissions/{declared}")
    assert team.patch(url(declared), resize=False).status_code == 422


def test_the_declaration_does_not_make_a_valid_file_new(world, team):
    data = zipped_maps(scores=LABEL)
    first = team.submit(data, HIDDEN, method="M")
    world.score_all()
    assert (team.submit(data, HIDDEN, method="M", resize=True), remaining(team)) == (first, 2)
    assert team.report(first)["resize"] is False


def test_it_can_be_added_to_an_unfinished_upload_and_holds_in_a_rescoring(world, team, tmp_path):
    upload = begin(team, len(DATA), HIDDEN, method="M")
    send(team, upload, 0, DATA[:99])
    team.do("POST", f"{upload}/amend", details={"method": "M", "resize": True})
    submission = send(team, upload, 99, DATA[99:]).headers["Roadboard-Submission"]
    world.score_all()
    assert team.report(submission)["metrics"]["auroc"] == 1

    prepare_roads("hidden", tmp_path / "hidden", 1 - LABEL)
    apply_challenge(world.site, tmp_path / "roads.toml", may_rescore=True)
    world.score_all()
    assert team.report(submission)["metrics"]["auroc"] == 0


@pytest.mark.slow
def test_pictures_are_drawn_of_resized_maps(world, team):
    submission = team.submit(zipped_maps("public"), PUBLIC, method="M", resize=True)
    world.score_all()
    world.work([PICTURE_QUEUE])
    assert team.report(submission)["pictures"]["exhibits"]


def test_a_packed_file_needs_no_option(world, team, tmp_path):
    with roadboard.ObstacleWriter(tmp_path / "packed", resize=True) as writer:
        for frame in "01":
            writer.add("hidden", frame, SMALL)
    submission = team.submit((tmp_path / "packed").read_bytes(), HIDDEN, method="M")
    world.score_all()
    assert (team.report(submission)["resize"], team.report(submission)["metrics"]["auroc"]) == (True, 1)


def test_the_form_offers_it_and_recalls_it_after_a_failure(world, team):
    failed, page = team.submit(b"junk", HIDDEN, resize=True), "/challenges/roads/hidden/submit"
    world.score_all()
    fields = checkbox(world, team, page) + checkbox(world, team, f"{page}?like={failed}")
    assert ["checked" in field for field in fields] == [False, True]


def test_a_track_that_cannot_resize_refuses_before_any_byte(world):
    team, details = world.team("a"), {"details": {"method": "M", "resize": True}}
    for answer in (
        team.upload(resize=True),
        create(team, 99, resize="true"),
        team.post(f"{TEST}/preview", json=details),
        team.post(f"{begin(team, 99)}/amend", json=details),
    ):
        assert (answer.status_code, "track cannot resize" in answer.json()["detail"]) == (422, True)
    assert team.slots() == 3
    assert not checkbox(world, team, "/challenges/pvps/test/submit")
