"""What any release stored opens whole. The archives beside this file are never edited."""

import json
import sqlite3
import tarfile
from contextlib import closing
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import pytest
import sqlalchemy as sa

from roadboard.tracks.registry import track_named
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.maintenance import housekeeping, sweep
from roadboard_server.operations.cleanup import referenced_keys
from roadboard_server.settings import Settings
from roadboard_server.startup import DATABASE_FILE
from roadboard_server.submissions.models import Evaluation, Interruption, Submission
from tests.support.tus import send
from tests.support.world import CHALLENGE, TEST, Person, entry, opened_world

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
OF_INTERVALS = ("interval", "intervals", "rank_range", "level_with_leader")


def known_part(now, then):
    """Without the keys that later releases have added, and with the old wording of a metric's explanation.

    Intervals are computed anew after an upgrade.
    """
    if isinstance(now, dict) and isinstance(then, dict):
        known = {key: known_part(value, then[key]) for key, value in now.items() if key in then}
        return known | {key: then[key] for key in known.keys() & {"explanation", *OF_INTERVALS}}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


def test_this_release_has_its_archive():
    assert f"{version('roadboard')}.tar.xz" in [path.name for path in ARCHIVES]


@pytest.mark.slow
@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.name)
def test_its_site_opens_whole_and_goes_on(path, tmp_path, set_time):
    with tarfile.open(path) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    is_of_0_1 = path.name.startswith("0.1.")
    set_time(datetime.fromisoformat(expected["made_at"]))
    with opened_world(Settings(data_dir=tmp_path / "data")) as world:
        organizer, uploader = (Person(world.client, token=token) for token in expected["tokens"].values())
        for url, answer in expected["answers"].items():
            assert known_part(organizer.do("GET", url), answer) == answer, url
        with world.site.db.read() as session:
            assert all(map(world.site.blobs.exists, referenced_keys(session)))
        assert organizer.get(expected["picture"]).content.startswith(b"\x89PNG")
        for url in expected["pages"]:
            assert world.page_for(Person(world.client, "organizer@example.org"), url)
        resumed = send(uploader, expected["upload"], 100, entry()[100:]).headers["Roadboard-Submission"]
        sweep(world.site)
        housekeeping(world.site)
        world.score_all()
        world.work([PICTURE_QUEUE])
        assert [organizer.report(id_)["metrics"]["wstq"] for id_ in (expected["waiting"], resumed)] == [1, 1]
        if "waiting_maps" in expected:
            assert organizer.report(expected["waiting_maps"])["state"] == "scored"
        for url in expected["answers"]:
            if url.endswith("/leaderboard"):
                require_same_scores(organizer, url, expected["answers"], is_of_0_1)
        # In 0.1, two splits have the same toy labels, which holds up no edit. They are known to be hidden.
        remarks = organizer.do("PATCH", TEST, show_classes=True)["remarks"]
        assert any("has been public" in remark for remark in remarks) == is_of_0_1
        assert organizer.patch(f"{CHALLENGE}/splits/roads", labels="public").status_code == 409


def test_failures_that_a_release_stored_as_sentences_keep_their_meaning(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0-schema-0002.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    failed = "Scoring failed on our side. It did not use a slot. Try again later, or tell the organizers."
    given_up = "It could not be scored against the corrected labels, through no fault of the file."
    with closing(sqlite3.connect(tmp_path / "data" / DATABASE_FILE)) as database, database:
        database.execute("UPDATE submissions SET outcome = 'failed', error = ? WHERE rowid = 1", [failed])
        database.execute("UPDATE evaluations SET unfit_for = ? WHERE id = 2", [given_up])
    with opened_world(Settings(data_dir=tmp_path / "data")) as world, world.site.db.read() as session:
        interrupted = sa.select(Submission.error, Submission.interruption).where(
            Submission.interruption.is_not(None)
        )
        assert session.execute(interrupted).all() == [(failed, Interruption.SERVER_ERROR)]
        assert session.scalars(sa.select(Evaluation.id).where(Evaluation.is_given_up)).all() == [2]


def require_same_scores(organizer, url, answers, has_old_intervals):
    """After the rescoring that an upgrade starts."""
    then = answers[url]
    now, split = organizer.do("GET", f"{url}?live=true"), url.removesuffix("/leaderboard")
    assert known_part(now["final"], then["final"]) == then["final"]
    for table in ("entries", "final"):
        rows = {row["submission_id"]: row for row in now[table] or ()}
        for old in (row for row in then[table] or () if row["interval"]):
            new = rows[old["submission_id"]]
            assert (new["interval"] != old["interval"]) == has_old_intervals
            assert new["interval"] == pytest.approx(old["interval"], abs=0.1)
            assert new["level_with_leader"] is not None
    assert organizer.do("GET", f"{split}/rescoring")["rescoring"] is None
    scores = {entry["submission_id"]: entry["metrics"] for entry in now["entries"]}
    for old in then["entries"]:
        assert scores[old["submission_id"]] == pytest.approx(old["metrics"], abs=1e-6)
        track = track_named("panoptic" if "wstq" in old["metrics"] else "obstacle")
        revision = organizer.report(old["submission_id"])["receipt"]["metric_revision"]
        if then["final"] is None:
            assert revision == track.metric_revision
        else:
            assert (
                revision
                == answers[f"/api/v1/submissions/{old['submission_id']}"]["receipt"]["metric_revision"]
            )
