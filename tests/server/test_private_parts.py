"""Choosing a private part, and keeping it through changes."""

import shutil
from datetime import timedelta

import pytest

import roadboard
from roadboard.tracks.registry import track_named
from roadboard_server.errors import Conflict, Invalid
from roadboard_server.maintenance import sweep
from roadboard_server.operations.cleanup import expire_files
from roadboard_server.times import utc_now
from tests.support.obstacle import prepare
from tests.support.panoptic import write
from tests.support.private_part import (
    NAMES,
    PART,
    PRIVATE,
    PUBLIC,
    apply,
    file_of,
    labels_of,
    score_both,
)
from tests.support.world import CHALLENGE, TEST


def private(world):
    return world.organizer.do("GET", PART)["private"]


def scores(world):
    return [
        (each["public_score"], each["private_score"]) for each in world.organizer.do("GET", PART)["scores"]
    ]


def local(folder, names, data, width=12):
    truth = prepare(labels_of(names, width), folder / f"{names[0]}-{width}", window=2)
    return roadboard.score(truth, write(folder / "file", data))


@pytest.fixture
def team(world, tmp_path):
    """It has a scored submission."""
    apply(world, tmp_path)
    team = world.team("a")
    team.entry = team.submit(file_of(0.3, 1), method="m")
    score_both(world)
    return team


def test_each_part_scores_like_an_import_of_it_through_corrections(world, team, tmp_path):
    for width in (12, 14, 12):
        apply(world, tmp_path, labels=labels_of(width=width), may_rescore=True)
        score_both(world)
        public, hidden = (local(tmp_path, names, file_of(0.3, 1), width) for names in (PUBLIC, PRIVATE))
        assert team.report(team.entry)["metrics"] == public.metrics
        assert scores(world) == [(public.metrics["auprc"], hidden.metrics["auprc"])]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"private": ["drive1,0"]}, r"single frame.*drive1,0 \(line 1\)"),
        ({"private": ["drive1", "", "drive9"]}, r"name nothing.*drive9 \(line 3\)"),
        ({"private": NAMES}, "public part would be empty"),
        ({"private": []}, "private.txt lists no"),
        ({"keys": 'private = "lost.txt"'}, "there is no file"),
        ({"keys": "private_share = 50"}, "less than 1"),
        ({"more": "private_share = 0.5"}, "not both"),
        ({"more": 'labels = "public"', "may_reveal": True}, "both a private part and public"),
        ({"keys": "private_share = 0.5", "labels": labels_of(["drive1"])}, "would be empty"),
    ],
)
def test_slips_are_refused(world, tmp_path, options, message):
    with pytest.raises((Invalid, Conflict, roadboard.InvalidLabels), match=message):
        apply(world, tmp_path, **options)
    assert private(world) == []


def test_a_random_part_is_secret_lasting_and_scorable(world, tmp_path):
    labels = labels_of([f"drive{n}" for n in range(30)])
    labels |= {key: 0 * label for key, label in labels.items() if key[0] not in ("drive0", "drive1")}
    apply(world, tmp_path, "private_share = 0.5", labels)
    first = private(world)
    apply(world, tmp_path, "private_share = 0.5", labels)
    assert (private(world), len(first), ("drive0" in first) != ("drive1" in first)) == (first, 15, True)
    apply(world, tmp_path, "", labels)
    assert private(world) == []
    world.organizer.do("PATCH", TEST, private_share=0.5)
    second = private(world)
    apply(world, tmp_path, "", labels)
    assert first != second == private(world)


def test_a_new_split_of_stills_gets_one_with_its_upload(world, tmp_path):
    truth = prepare(labels_of(["drive2"]), tmp_path / "stills", stills=True)
    data = tmp_path.joinpath(shutil.make_archive(tmp_path / "zipped", "zip", truth.path)).read_bytes()
    for name, share, count in (("plain", "", 0), ("stills", "0.5", 2)):
        split = f"{CHALLENGE}/splits/{name}"
        assert world.organizer.request("PUT", f"{split}/truth?private_share={share}", content=data).is_success
        assert len(world.organizer.do("GET", f"{split}/private-part")["private"]) == count
    world.organizer.do("PATCH", split, private=["drive2,0", "3"])
    assert world.organizer.do("GET", f"{split}/private-part")["private"] == ["drive2,0", "drive2,3"]


def test_a_change_before_the_first_score_restarts_the_scoring(world, tmp_path):
    apply(world, tmp_path, "")
    team = world.team("a")
    entry, claim = team.submit(file_of(0, 9), method="m"), world.claim()
    world.organizer.do("PATCH", TEST, private=PRIVATE)
    world.finish(claim)
    assert team.report(entry)["state"] == "queued"
    world.score_all()
    assert team.report(entry)["metrics"]["auprc"] == 1


def test_it_is_fixed_once_a_submission_is_scored(world, team, tmp_path):
    for change in (
        {"private": PUBLIC},
        {"private": [*PRIVATE, "drive0"]},
        {"private": None},
        {"private_share": 0.5},
    ):
        assert "is fixed" in world.organizer.patch(TEST, **change).json()["detail"]
    assert world.organizer.patch(TEST, labels="public", reveal_labels=True).status_code == 409
    with pytest.raises(Conflict, match="is fixed"):
        apply(world, tmp_path, "")
    apply(world, tmp_path, private=PRIVATE[::-1])
    assert private(world) == PRIVATE


def test_no_sequence_changes_sides_in_a_correction(world, team, tmp_path):
    def correct(names, width=12, **options):
        apply(world, tmp_path, labels=labels_of(names, width), may_rescore=True, **options)
        score_both(world)
        return private(world)

    renamed = [name.replace("drive", "trip") for name in NAMES]
    with pytest.raises(Invalid, match="Rename in one step"):
        correct(renamed, width=14)
    assert correct(renamed) == ["trip1", "trip2", "trip5"]
    assert "Missing frames (18)" in team.report(team.entry)["unranked_for"]
    assert correct([*renamed[:5], "trip9"]) == ["trip1", "trip2", "trip9"]
    assert correct(NAMES) == correct([*NAMES, "drive7"]) == PRIVATE
    assert correct([*NAMES, "drive8"], private=[*PRIVATE, "drive8"]) == [*PRIVATE, "drive8"]
    with pytest.raises(Invalid, match="private part would be empty"):
        correct(PUBLIC, private=[*PRIVATE, "drive8"])


def test_new_metrics_reach_the_private_part(world, team, monkeypatch):
    team.submit(file_of(0.3, 2), method="n")
    world.score_all()
    track = track_named("obstacle")
    monkeypatch.setattr(track, "metric_revision", track.metric_revision + 1)
    sweep(world.site)
    world.score_all()
    assert [score for _, score in scores(world)] == [None, None]
    score_both(world)
    assert all(score for _, score in scores(world))


def test_a_file_is_kept_until_its_private_part_is_scored(world, tmp_path, set_time):
    apply(world, tmp_path, more="keep_files_days = 1")
    team = world.team("a")
    entry = team.submit(file_of(0.3, 1), method="m")
    world.score_all()
    set_time(utc_now() + timedelta(days=2))
    for is_kept in (True, False):
        expire_files(world.site)
        assert (f"submissions/{entry}" in world.stored_files()) == is_kept
        assert team.get(f"/api/v1/submissions/{entry}/file").status_code == 410
        assert not team.report(entry)["file"]["is_kept"]
        score_both(world)
    assert scores(world)[0][1]
