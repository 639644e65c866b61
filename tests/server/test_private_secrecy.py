"""Nothing that a team or a visitor gets depends on the private predictions, or tells which they are."""

import hashlib
import itertools
import re
import shutil
import threading
from datetime import UTC, datetime

import numpy as np
import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from roadboard_server.accounts.models import OutboxEmail
from roadboard_server.jobs import presence
from roadboard_server.jobs.models import CPU_QUEUES, PRIVATE_QUEUE
from roadboard_server.maintenance import sweep
from roadboard_server.settings import Settings
from roadboard_server.submissions.private_scores import must_give_way
from roadboard_server.uploads import direct
from roadboard_worker import attempts
from tests.support.obstacle import as_files, as_zip
from tests.support.panoptic import zip_bytes
from tests.support.private_part import (
    PART,
    PRIVATE,
    apply,
    claim_private,
    file_of,
    labels_of,
    maps_of,
    score_both,
)
from tests.support.world import CHALLENGE, TEST, opened_world

MANY = [f"drive{n}" for n in range(44)]


def everything(world, people, values):
    """The answer to every GET route that the values can fill, and the mail."""
    paths = {
        route.path for route in iter_route_contexts(world.client.app.routes) if "GET" in (route.methods or ())
    }
    seen = {}
    for path in paths - {"/docs", "/openapi.json", "/api/v1/submissions/{submission_id}/file"}:
        url = re.sub(r"\{(\w+).*?}", lambda name: values.get(name[1], "1"), path) + values["query"]
        for name, person in people.items():
            answer = person.get(url, headers={"Accept-Encoding": "identity"})
            seen[name, url] = f"{answer.status_code} {sorted(answer.headers.items())} {answer.text}"
    with world.site.db.read() as session:
        seen["mail", ""] = str(
            [(each.subject, each.body) for each in session.scalars(sa.select(OutboxEmail))]
        )
    return seen


@pytest.mark.slow
def test_two_sites_that_differ_in_private_predictions_give_the_same_bytes(
    tmp_path, empty_database, set_time, monkeypatch
):
    set_time(datetime(2027, 1, 1, tzinfo=UTC))
    private, views = MANY[::2], []
    good = maps_of(0.5, 0.1, MANY, private)
    # Constant, of another type and scale, and on this site their scoring fails too.
    bad = good | {key: np.full((20, 60), 7, np.float32) for key in good if key[0] in private}
    for number, maps in enumerate((good, bad)):
        (folder := tmp_path / str(number)).mkdir(mode=0o700)
        shutil.copy(empty_database, folder)
        ids = (f"{n:020}" for n in itertools.count())
        monkeypatch.setattr(direct, "new_id", ids.__next__)
        mail = {
            "smtp_url": "smtp://127.0.0.1:1",
            "public_url": "https://example.org",
            "mail_from": "b@example.org",
        }
        with opened_world(Settings(data_dir=folder, max_attempts=1, **mail)) as world:
            apply(world, tmp_path, labels=labels_of(MANY), private=private, more="show_classes = true")
            team, files = world.team("a"), [padded(maps, note) for note in "ab"]
            entries = [team.submit(file, method=note) for file, note in zip(files, "ab", strict=True)]
            world.score_all()
            version = world.site.db.versions()
            world.finish(claim_private(world))
            last = claim_private(world, lease_seconds=-1)
            sweep(world.site) if number else world.finish(last)
            assert world.site.db.versions() == version
            values = {"slug": "pvps", "split": "test", "name": "test", "submission_id": entries[0]}
            values["query"] = f"?entry={entries[0]}&entry={entries[1]}"
            seen = everything(world, {"team": team, "visitor": world.visitor}, values)
            seen["page", ""] = world.page_for(team, f"/submissions/{entries[0]}")
            sha256, other = (hashlib.sha256(file).hexdigest() for file in files)
            # A team is told the checksums of its own files, and an ETag follows the body.
            own = f"{sha256}|{other}|(?<='etag', ')[^']*"
            views.append(
                {key: re.sub(own, "", text) if sha256 in text else text for key, text in seen.items()}
            )
            views.append(world.organizer.do("GET", PART)["scores"])
    first, first_scores, second, second_scores = views
    assert first_scores != second_scores
    assert {key for key in first if first[key] != second[key]} == set()
    assert sum(text.startswith("200") and "auprc" in text.lower() for text in first.values()) > 15
    assert "of the public part" in first["mail", ""]
    assert all("/frames" in url for (_, url), text in first.items() if "drive" in text)


def padded(maps, note):
    """To one size."""
    files = as_files(maps)
    return zip_bytes(files | {"notes.txt": note.encode() * (2_000_000 - sum(map(len, files.values())))}, 0)


def test_no_warning_count_or_refusal_tells_the_parts_apart(world, tmp_path):
    apply(world, tmp_path)
    team, maps = world.team("a"), maps_of(1, 1)
    constant = team.submit(as_zip({key: 0 * each for key, each in maps.items()}), method="m")
    broken = team.submit(as_zip({key: each[1:] for key, each in maps.items()}), method="m")
    partly = team.submit(as_zip(maps | {(PRIVATE[0], "0"): np.eye(3)}), method="m")
    score_both(world)
    report = team.report(constant)
    assert (report["warnings"], report["counts"], report["file"]["ignored_frames"]) == ([], {}, 0)
    assert "(18)" in team.report(broken)["error"]
    assert (team.report(partly)["state"], team.slots()) == ("failed", 2)
    assert world.visitor.get(f"{TEST}/leaderboard").json()["protocol"]["Images"] == "18"
    [split] = world.visitor.get(CHALLENGE).json()["splits"]
    assert {key: split[key] for key in split if "private" in key} == {"has_private_part": True}


def test_the_private_job_gives_way_to_an_upload_until_the_split_closes(world, tmp_path, monkeypatch):
    def gives_way():
        with world.site.db.read() as session:
            return must_give_way(session, claim)

    def takes(*queues):
        with world.site.db.write() as session:
            presence.announce(session, "worker", queues, 60)

    apply(world, tmp_path)
    team = world.team("a")
    team.submit(file_of(1, 1), method="m")
    world.score_all()
    claim = claim_private(world, "worker")
    takes(CPU_QUEUES[0], PRIVATE_QUEUE)
    assert not gives_way()
    assert team.report(team.submit(file_of(2, 1), method="m"))["queue"]["position"] == 1
    monkeypatch.setattr(attempts, "_BEAT_SECONDS", 0.001)
    attempts.attempt(world.site, claim, threading.Event())
    assert [each["state"] for each in world.organizer.do("GET", PART)["scores"]] == ["queued"]
    claim = claim_private(world, "worker")
    takes(PRIVATE_QUEUE)
    assert not gives_way()
    takes(*CPU_QUEUES)
    world.organizer.do("PATCH", TEST, closed=True)
    assert not gives_way()
