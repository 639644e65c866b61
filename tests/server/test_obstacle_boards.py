"""The second track through the service: rankings, the combined board and reported results."""

import csv
import io
import re
import shutil
from datetime import timedelta

import numpy as np
import pytest

import roadboard
from roadboard import RoadboardError
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.times import utc_now
from tests.support.obstacle import as_files, as_zip, prepare, write_folder
from tests.support.requirements import ROOT
from tests.support.services import wait_until

ROADS = "/api/v1/challenges/roads"
LABEL = np.repeat([[1, 0]], [60, 100], axis=1)
LABELS = {"day": LABEL, "night": LABEL.T}
FILE = """\
slug = "roads"
title = "Roads"
[splits.day]
truth = "day"
labels = "public"
[splits.night]
truth = "night"
"""
COMBINED = '[combined]\nsplits = ["day", "night"]\n'


def maps(split, missed=0, false_alarms=0):
    scores = LABEL.astype(np.float16)
    scores[0, :missed], scores[0, 160 - false_alarms :] = 0, 1
    return as_zip({(split, str(frame)): scores.reshape(LABELS[split].shape) for frame in range(2)})


@pytest.fixture
def apply(world, tmp_path):
    for split in ("day", "night"):
        prepare(
            {(split, str(frame)): LABELS[split] for frame in range(2)},
            tmp_path / split,
            threshold=0.5,
            window=2,
        )

    def run(more="", **options):
        (tmp_path / "roads.toml").write_text(FILE + more)
        apply_challenge(world.site, tmp_path / "roads.toml", **options)

    return run


def team(world, name):
    person = world.person(name)
    person.post(f"{ROADS}/teams", json={"name": name, "accept_rules": True})
    return person


def enter(person, split, method="M", visibility="public", **mistakes):
    return person.submit(
        maps(split, **mistakes), f"{ROADS}/splits/{split}", method=method, visibility=visibility
    )


def test_through_a_worker_with_details_only_where_labels_are_public(world, apply):
    apply()
    person = team(world, "a")
    public, hidden = enter(person, "day", missed=6), enter(person, "night", missed=6)
    wrong_split = person.submit(maps("day"), f"{ROADS}/splits/night", method="M")
    world.work()
    assert person.report(public)["details"]["curves"]["recall"] == [0.9, 1]
    report = person.report(hidden)
    assert (report["metrics"]["siou"], report["counts"]["vc_obstacle_windows"]) == (0.9, 1)
    assert (report["details"], report["sequences"]) == (None, None)
    assert 'the split "day"' in person.report(wrong_split)["error"]
    assert "own measure" in world.visitor.get("/challenges/roads/night").text
    assert "Windows behind VC obstacle" in world.visitor.get(f"/submissions/{hidden}").text


def test_the_organizer_picks_the_ranking_without_rescoring(world, apply):
    apply()
    enter(team(world, "misses"), "night", missed=20)
    enter(team(world, "alarms"), "night", false_alarms=5)
    world.score_all()
    for setting, first in [
        ("", "alarms"),
        ('rank_by = "vc_background"', "misses"),
        ('rank_by = "fpr95"', "alarms"),
        ("weights = { vc_background = 99, component = 1 }", "misses"),
    ]:
        apply(setting)
        board = world.visitor.get(f"{ROADS}/splits/night/leaderboard").json()
        assert [entry["rank"] for entry in board["entries"]] == [1, 2]
        assert board["entries"][0]["team"] == first, setting
    assert (board["ranking_metric"], board["entries"][0]["metrics"]["weighted"]) == ("weighted", 0.99)
    assert ">99.00<" in world.visitor.get("/challenges/roads/night").text


def test_the_combined_board(world, apply):
    assert world.visitor.get("/challenges/pvps/combined").status_code == 404
    apply(COMBINED)
    a, b = team(world, "a"), team(world, "b")
    parts = [enter(a, "day"), enter(a, "night", missed=9)]
    enter(b, "day", missed=3)
    enter(b, "night", missed=3)
    enter(a, "day", "Only by day")
    enter(a, "night", "Only by day", "private")
    enter(b, "day", "Half hidden")
    enter(b, "night", "Half hidden", "anonymous")
    world.score_all()

    board = world.visitor.get(f"{ROADS}/combined").json()
    assert ([(entry["rank"], entry["team"]) for entry in board["entries"]], board["own_incomplete"]) == (
        [(1, "b"), (2, "a")],
        [],
    )
    mean = np.mean([a.report(part)["metrics"]["overall"] for part in parts])
    assert board["entries"][1]["metrics"]["overall"] == pytest.approx(mean)
    assert a.get(f"{ROADS}/combined").json()["own_incomplete"] == [
        {"method": "Only by day", "is_anonymous": False, "lacks": ["night"]}
    ]

    apply('[combined]\nsplits = { day = 9, night = 1 }\nrank_by = "siou"')
    rows = list(csv.DictReader(io.StringIO(world.visitor.get(f"{ROADS}/combined.csv").text)))
    assert [(row["team"], float(row["siou"]), row["night.siou"]) for row in rows] == [
        ("a", pytest.approx(0.985), "0.85"),
        ("b", pytest.approx(0.95), "0.95"),
    ]
    assert "weight 9" in world.visitor.get("/challenges/roads/combined").text


def test_mistakes_in_the_file_are_named(apply):
    reported = (
        '[[splits.day.reported]]\nsource = "S"\nother_protocol = []\nrows = [{method = "M", percent = [1]}]\n'
    )
    mistakes = {
        'rank_by = "wstq"': 'splits.night.rank_by: there is no "wstq". Choose from: overall',
        "weights = { pixels = 1 }": "Choose from: pixel, component, video",
        "weights = { pixel = -1 }": "greater than 0",
        'rank_by = "f1"\nweights = { pixel = 1 }': "not both",
        COMBINED.replace("night", "dusk"): 'combined.splits: there is no "dusk"',
        reported + 'columns = ["f1", "ppv"]': '"M" has 1 figures for 2 columns',
        reported + 'columns = ["F1"]': 'there is no "F1"',
    }
    for text, complaint in mistakes.items():
        with pytest.raises(RoadboardError, match=complaint):
            apply(text)


def test_the_papers_challenge_shows_its_figures_apart(world, tmp_path):
    for split in ("lost-and-found", "sos", "lidar-sod", "asro"):
        prepare({(split, "0"): LABEL}, tmp_path / "prepared" / split)
    apply_challenge(world.site, shutil.copy(ROOT / "examples/road-obstacles.toml", tmp_path / "paper.toml"))
    board = world.visitor.get("/api/v1/challenges/road-obstacles/splits/sos/leaderboard").json()
    assert (board["entries"], [len(table["entries"]) for table in board["reported"]]) == ([], [14, 2])
    last = board["reported"][0]["entries"][-1]
    assert (last["method"], last["metrics"]["auroc"], "Lidar SOD row" in last["note"]) == (
        "HM2F-Video",
        0.8362,
        True,
    )
    page = world.visitor.get("/challenges/road-obstacles/sos").text
    assert all(words in page for words in ("VC* †", ">AuROC<", ">83.62<", ">76.0<", "not ranked"))


@pytest.mark.parametrize("has_entries", [True, False])
def test_a_freeze_that_was_set_ahead_hides_a_new_threshold_and_ranking(world, apply, tmp_path, has_entries):
    apply()
    if has_entries:
        enter(team(world, "a"), "night", missed=6)
        world.score_all()
    night, at = f"{ROADS}/splits/night", utc_now() + timedelta(seconds=0.3)
    world.organizer.do("POST", f"{night}/freeze", at=at.isoformat())
    wait_until(lambda: utc_now() > at)

    def views():
        urls = ("/", "/challenges/roads", "/challenges/roads/night", ROADS, f"{night}/leaderboard")
        return [world.visitor.get(url).text for url in (*urls, f"{night}/leaderboard.tex")]

    before = views()
    prepare(
        {("night", str(frame)): LABELS["night"] for frame in range(2)},
        tmp_path / "night",
        threshold=0.25,
        window=2,
    )
    apply("weights = { pixel = 1 }", may_rescore=True)
    world.score_all()
    assert views() == before
    live = world.organizer.do("GET", f"{night}/leaderboard?live=true")
    assert (live["ranking_metric"], "0.25" in live["protocol"]["Threshold"]) == ("weighted", True)
    world.organizer.do("POST", f"{night}/reveal")
    assert "above 0.25" in world.visitor.get("/challenges/roads").text


def test_a_files_warnings_reach_its_team_and_no_one_else(world, apply):
    apply()
    person = team(world, "a")
    submission = enter(person, "night", missed=60)
    world.work()
    assert "Constant maps" in person.report(submission)["warnings"][0]
    assert "Constant maps" in world.page_for(person, f"/submissions/{submission}")
    assert "Constant maps" not in world.visitor.get(f"/api/v1/submissions/{submission}").text


def test_stills_have_intervals_and_no_video_metrics(world, tmp_path):
    rng = np.random.default_rng(0)
    labels = {("all", str(number)): np.roll(LABEL, number) for number in range(24)}
    for split, half in (("day", 0), ("night", 1)):
        own = {key: label for key, label in labels.items() if int(key[1]) % 2 == half}
        folder = write_folder(
            tmp_path / f"{split}-labels", as_files({k: v.astype(np.uint8) for k, v in own.items()})
        )
        roadboard.import_labels("masks", folder / "all", tmp_path / split, stills=True)
    (tmp_path / "roads.toml").write_text(FILE + 'rank_by = "vc_star"')
    with pytest.raises(RoadboardError, match='there is no "vc_star"'):
        apply_challenge(world.site, tmp_path / "roads.toml")
    (tmp_path / "roads.toml").write_text(FILE)
    apply_challenge(world.site, tmp_path / "roads.toml")
    person, day = team(world, "a"), f"{ROADS}/splits/day"
    maps = {key: label for key, label in labels.items() if int(key[1]) % 2 == 0}
    ids = [
        person.submit(
            as_zip({k: v + rng.normal(0, noise, v.shape) for k, v in maps.items()}), day, method=f"{noise}"
        )
        for noise in (0.2, 0.4)
    ]
    world.score_all()
    assert all(row["interval"] for row in person.board(day))
    for url in (
        "/challenges/roads",
        "/challenges/roads/day",
        f"/submissions/{ids[0]}",
        "/compare?entry={}&entry={}".format(*ids),
    ):
        page = world.visitor.get(url).text
        assert "AuPRC" in page
        assert not re.findall(r"VC\*|VC road|[sS]equences?\b", page), url
