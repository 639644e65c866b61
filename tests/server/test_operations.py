"""Backups, clean-ups, retention and metrics."""

import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from roadboard import RoadboardError
from roadboard_server.maintenance import housekeeping, sweep
from roadboard_server.operations import backups
from roadboard_server.operations.cleanup import clean_up
from roadboard_server.settings import Settings
from roadboard_server.startup import open_site
from roadboard_server.submissions.results import OUR_FAULT
from roadboard_server.times import utc_now
from tests.support.tus import begin
from tests.support.world import CHALLENGE, TEST, Person, entry, opened_world, relabelled, zipped_truth

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@on_sqlite
def test_a_backup_is_whole_although_the_site_changes_under_it(world, tmp_path, monkeypatch):
    team = world.team("a")
    team.submit(method="Scored")
    world.score_all()
    cancelled, later = team.submit(method="Cancelled"), []
    begin(team, 10)
    snapshot = backups._snapshot

    def snapshot_and_go_on(*arguments):
        keys = snapshot(*arguments)
        if not later:
            team.post(f"/api/v1/submissions/{cancelled}/cancel")
            later.append(team.submit(method="Later"))
        return keys

    monkeypatch.setattr(backups, "_snapshot", snapshot_and_go_on)
    assert backups.back_up(world.site, tmp_path / "backup") == []
    settings = Settings(data_dir=tmp_path / "restored")
    backups.restore(tmp_path / "backup", settings)
    with opened_world(settings) as restored:
        restored.score_all()
        same = Person(restored.client, token=team.token)
        assert ({row["method"] for row in same.board()}, same.slots()) == ({"Scored", "Later"}, 1)
        assert same.do("GET", f"{TEST}/uploads") == {"uploads": []}
    for action in (
        lambda: backups.restore(tmp_path / "backup", settings),
        lambda: backups.back_up(world.site, tmp_path),
    ):
        with pytest.raises(RoadboardError, match="not empty"):
            action()


@on_sqlite
@pytest.mark.parametrize("fault", ["damaged", "needs Roadboard", "newer Roadboard"])
def test_a_backup_that_is_damaged_or_too_new_restores_nothing(world, tmp_path, fault):
    submission, backup = world.team("a").submit(), tmp_path / "backup"
    if fault == "newer Roadboard":
        with closing(sqlite3.connect(world.site.db.engine.url.database, isolation_level=None)) as database:
            database.execute("UPDATE alembic_version SET version_num = '9999'")
    backups.back_up(world.site, backup)
    if fault == "damaged":
        (backup / "blobs/submissions" / submission).write_bytes(b"rot")
    if fault == "needs Roadboard":
        (backup / "backup.json").write_text(json.dumps({"format_version": 2, "release": "9.0"}))
    with pytest.raises(RoadboardError, match=fault):
        backups.restore(backup, Settings(data_dir=tmp_path / "restored"))
    assert not (tmp_path / "restored").exists()


def test_a_clean_up_takes_only_our_old_orphans(world, tmp_path):
    team = world.team("a")
    team.submit(), team.submit()
    world.finish(world.claim())
    orphans = [f"submissions/{'a' * 20}", f"truth/{'b' * 64}/labels.bin"]
    for key in (*orphans, "submissions/notes.txt"):
        world.site.blobs.put_copy(__file__, key)
    for blob in world.site.blobs.listing():
        os.utime(world.site.blobs.path(blob.key), (time.time() - 25 * 3600,) * 2)
    world.site.blobs.put_copy(__file__, f"submissions/{'c' * 20}")
    before = {blob.key for blob in world.site.blobs.listing()}
    for is_dry_run in (True, False):
        assert sorted(blob.key for blob in clean_up(world.site, is_dry_run)) == orphans
    assert before - {blob.key for blob in world.site.blobs.listing()} == set(orphans)
    with pytest.raises(RoadboardError, match="another database"):
        open_site(Settings(data_dir=tmp_path / "other", storage_url=str(world.site.blobs)))


def test_files_go_after_their_time_and_scores_stay(world, set_time):
    world.organizer.do("PATCH", TEST, keep_files_days=7)
    team = world.team("a")
    old, waiting = team.submit(method="Old"), team.submit(method="Waiting")
    world.finish(world.claim())
    set_time(utc_now() + timedelta(days=8))
    housekeeping(world.site)
    assert [key for key in world.stored_files() if "submissions" in key] == [f"submissions/{waiting}"]
    assert team.board()[0]["rank"] == 1
    world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(1)))
    world.work()
    assert (team.report(old)["unranked_for"], team.board()[0]["method"]) == (
        "Its file is no longer kept.",
        "Waiting",
    )


@on_sqlite
def test_a_file_that_rotted_in_the_store_is_not_blamed(make_world, tmp_path):
    world = make_world(max_attempts=1)
    team = world.team("a")
    submission = team.submit()
    world.site.blobs.path(f"submissions/{submission}").write_bytes(entry(mistakes=1))  # Still valid.
    world.work()
    assert (team.report(submission)["error"], team.slots()) == (OUR_FAULT, 3)
    assert backups.back_up(world.site, tmp_path / "backup") == [f"submissions/{submission}"]
    assert "not the one that was uploaded" in world.organizer.get(f"{CHALLENGE}/jobs").text


@on_sqlite
def test_a_backup_notices_labels_that_have_rotted(world, tmp_path):
    labels = next(world.site.blobs.path("truth").glob("*/labels.bin"))
    labels.write_bytes(b"rot")
    assert backups.back_up(world.site, tmp_path / "backup") == [f"truth/{labels.parent.name}"]


@on_sqlite
def test_a_backup_moves_into_an_unused_cluster_only(world, postgres, tmp_path):
    team = world.team("a")
    team.submit(method="Scored"), team.submit(method="Waiting")
    world.finish(world.claim())
    backups.back_up(world.site, tmp_path / "backup")
    settings = Settings(data_dir=tmp_path / "node", database_url=postgres.new_database())
    with opened_world(settings) as cluster:  # Compose has started it already.
        backups.restore(tmp_path / "backup", settings)
        cluster.team("b").submit(method="New")
        cluster.score_all()
        assert {row["method"] for row in cluster.visitor.board()} == {"Scored", "Waiting", "New"}
        with pytest.raises(RoadboardError, match="already has accounts"):
            backups.restore(tmp_path / "backup", settings)


def test_metrics(make_world):
    world = make_world(metrics_token="x" * 16)
    team = world.team("a")
    team.submit(), team.submit()
    world.finish(world.claim())
    world.claim(lease_seconds=-1)
    sweep(world.site)
    assert [person.get("/metrics").status_code for person in (world.visitor, world.organizer)] == [401, 401]
    text = Person(world.client, token="x" * 16).get("/metrics").text
    values = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert values["roadboard_queue_age_seconds", "scoring"] > 0 < values["roadboard_scoring_seconds_sum",]
    assert (
        values["roadboard_queue_depth", "scoring"]
        == values["roadboard_failed_attempts_total", "scoring"]
        == 1
    )
    assert (values["roadboard_scoring_seconds_bucket", "3600"], values["roadboard_workers", "scoring"]) == (
        1,
        0,
    )


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "target", ["one machine", "another store", pytest.param("a cluster", marks=pytest.mark.slow)]
)
def test_a_restored_site_reuses_no_id_that_was_given_after_its_backup(world, tmp_path, request, target):
    def new_token_id(person):
        person.do("POST", "/api/v1/account/tokens", name="New")
        return person.do("GET", "/api/v1/account/tokens")["tokens"][-1]["id"]

    person = world.person("a")
    backups.back_up(world.site, tmp_path / "backup")
    lost = new_token_id(person)
    settings = Settings(
        data_dir=tmp_path / "restored",
        database_url=request.getfixturevalue("postgres").new_database() if target == "a cluster" else None,
        storage_url=str(tmp_path / "store") if target == "another store" else None,
    )
    backups.restore(tmp_path / "backup", settings)
    with opened_world(settings) as restored:
        assert new_token_id(Person(restored.client, token=person.token)) > lost
