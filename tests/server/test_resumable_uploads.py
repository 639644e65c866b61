import hashlib
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from roadboard_server.maintenance import housekeeping
from roadboard_server.times import utc_now
from roadboard_server.uploads import partial_file, resumable
from tests.support.tus import PART, TUS, begin, create, head, send
from tests.support.world import TEST, entry

DATA = entry()
SHA256 = hashlib.sha256(DATA).hexdigest()
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def history(person):
    return person.do("GET", f"{TEST}/submissions")["submissions"]


def test_any_cuts_and_restarts_give_the_same_file(world):
    team, rng = world.team("a"), random.Random(1)
    for _ in range(3):
        url, offset = begin(team, len(DATA), method="Café", visibility="private", uses_video="false"), 0
        while offset < len(DATA):
            if rng.random() < 0.3:
                partial_file._running_hashes.clear()
            answer = send(team, url, offset, DATA[offset : offset + rng.randrange(200)])
            offset = int(answer.headers["Upload-Offset"])
            assert head(team, url).headers["Upload-Offset"] == str(offset)
        report = team.report(answer.headers["Roadboard-Submission"])
        assert (report["file"]["sha256"], report["method"], report["visibility"]) == (
            SHA256,
            "Café",
            "private",
        )
        assert report["about"]["uses_video"] is False


def test_the_protocol(world):
    team = world.team("a")
    url = begin(team, 10, filename="a")
    options = world.visitor.request("OPTIONS", f"{TEST}/uploads")
    assert options.headers["Tus-Extension"] == "creation,expiration,termination"
    assert (options.headers["Tus-Version"], options.headers["Tus-Max-Size"]) == ("1.0.0", str(20 << 30))
    overridden = {"X-HTTP-Method-Override": "PATCH", "Upload-Offset": "0"}
    answers = [
        (412, team.request("HEAD", url)),
        (412, team.request("HEAD", url, headers={"Tus-Resumable": "0.2.2"})),
        (415, team.request("PATCH", url, headers=TUS | {"Upload-Offset": "0"}, content=b"x")),
        (400, send(team, url, -1, b"x")),
        (409, send(team, url, 1, b"x")),
        (413, send(team, url, 0, bytes(11))),
        (413, send(team, url, 0, iter([bytes(11)]))),
        (204, team.post(url, headers=PART | overridden, content=b"abc")),
        (400, team.post(f"{TEST}/uploads", headers=TUS)),
        (
            400,
            team.post(f"{TEST}/uploads", headers=TUS | {"Upload-Length": "1", "Upload-Metadata": "method !"}),
        ),
        (413, create(team, 21 << 30)),
        (422, create(team, 1, visiblity="private")),
        (422, create(team, 1, link="javascript:alert(1)")),
        (404, head(team, "/api/v1/uploads/nothing")),
    ]
    assert [(answer.status_code, answer.headers["Tus-Resumable"]) for _, answer in answers] == [
        (status, "1.0.0") for status, _ in answers
    ]
    headers = head(team, url).headers
    told = [headers[name] for name in ("Upload-Offset", "Upload-Length", "Upload-Metadata", "Cache-Control")]
    assert told == ["3", "10", "filename YQ==", "no-store"]
    assert team.request("DELETE", url, headers=TUS).status_code == 204
    assert (head(team, url).status_code, world.stored_files(), team.slots()) == (404, [], 3)
    assert "Roadboard-Submission" in create(team, 0).headers


def test_the_last_request_may_come_many_times_at_once(world):
    team = world.team("a")
    url = begin(team, len(DATA))
    send(team, url, 0, DATA[:9])
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: send(team, url, 9, DATA[9:]).status_code, range(8)))
    assert statuses.count(204) == 1
    assert send(team, url, len(DATA), b"").status_code == 204
    [submission] = history(team)
    assert (team.report(submission["id"])["file"]["sha256"], team.slots()) == (SHA256, 2)
    assert world.stored_files() == [f"submissions/{submission['id']}"]


@pytest.mark.parametrize("finisher", ["client", "sweeper"])
def test_a_crash_after_the_last_byte_loses_neither_the_file_nor_its_time(
    world, monkeypatch, set_time, finisher
):
    team = world.team("a")
    set_time(NOON)
    world.organizer.do("PATCH", TEST, closes_at=NOON.isoformat())
    url = begin(team, len(DATA))
    with monkeypatch.context() as broken:
        broken.setattr(resumable, "admit", None)
        with pytest.raises(TypeError):
            send(team, url, 0, DATA)
    set_time(NOON + timedelta(hours=1))
    world.organizer.do("PATCH", TEST, closed=True)
    head(team, url) if finisher == "client" else housekeeping(world.site)
    assert [entry["submitted_at"] for entry in history(team)] == ["2030-01-01T12:00:00Z"]
    world.score_all()
    assert len(team.board()) == 1


def test_a_crash_before_the_last_byte_is_noted_goes_by_the_files_time(world, set_time):
    team = world.team("a")
    world.organizer.do("PATCH", TEST, closes_at=(utc_now() + timedelta(hours=1)).isoformat())
    world.site.blobs.path(f"uploads/{begin(team, len(DATA)).rpartition('/')[2]}").write_bytes(DATA)
    set_time(utc_now() + timedelta(hours=2))
    housekeeping(world.site)
    assert len(history(team)) == 1


def test_a_lost_mount_completes_no_upload(world, tmp_path):
    team, folder = world.team("a"), world.site.blobs.spool
    url = begin(team, len(DATA))
    folder.rename(tmp_path / "away")
    assert head(team, url).status_code == 503
    (tmp_path / "away").rename(folder)
    assert team.request("DELETE", url, headers=TUS).status_code == 204


def test_an_abandoned_upload_expires_and_uses_no_slot(make_world, set_time):
    world = make_world(team_storage_size=1500)
    team = world.team("a")
    set_time(NOON)
    url = begin(team, 1000)
    assert "Unfinished uploads count" in create(team, 1000).text
    set_time(NOON + timedelta(hours=23))
    assert send(team, url, 0, b"x").headers["Upload-Expires"] == "Thu, 03 Jan 2030 11:00:00 GMT"
    set_time(NOON + timedelta(hours=46))
    housekeeping(world.site)
    assert (head(team, url).status_code, team.slots()) == (200, 3)
    set_time(NOON + timedelta(hours=47))
    housekeeping(world.site)
    assert (head(team, url).status_code, world.stored_files()) == (404, [])


def test_a_refusal_at_the_last_byte_is_final_and_leaves_nothing(world):
    team = world.team("a")
    late, corrupt = begin(team, len(DATA)), begin(team, len(DATA), sha256="0" * 64)
    assert send(team, corrupt, 0, DATA).status_code == 422
    submissions = [team.submit() for _ in range(3)]
    assert send(team, late, 0, DATA).status_code == 429
    team.post(f"/api/v1/submissions/{submissions[0]}/cancel")
    assert (head(team, late).status_code, team.slots(), len(world.stored_files())) == (410, 1, 2)
    assert "can submit again" in team.do("GET", late)["refusal"]


def test_only_a_hash_declared_before_closing_earns_the_grace_period(world, set_time):
    team = world.team("a")
    world.organizer.do(
        "PATCH",
        TEST,
        opens_at="2030-01-01T00:00Z",
        closes_at=NOON.isoformat(),
        grace_minutes=10,
        no_quota=True,
    )
    assert "opens at 2030-01-01 00:00:00 UTC" in team.upload().text
    set_time(NOON)
    declared, too_slow = (begin(team, len(DATA), sha256=SHA256.upper()) for _ in range(2))
    amended, undeclared = begin(team, len(DATA)), begin(team, len(DATA))
    team.do("POST", f"{amended}/amend", sha256=SHA256, details={"method": "Amended"})
    set_time(NOON + timedelta(minutes=10))
    assert team.post(f"{undeclared}/amend", json={"sha256": SHA256}).status_code == 409
    assert team.post(f"{declared}/amend", json={"visibility": "private"}).status_code == 422
    assert team.post(f"{declared}/amend", json={"sha256": "0" * 64}).status_code == 409
    assert [send(team, url, 0, DATA).status_code for url in (declared, amended, undeclared)] == [
        204,
        204,
        403,
    ]
    assert (create(team, 1, sha256=SHA256).status_code, team.upload(sha256=SHA256).status_code) == (409, 409)
    set_time(NOON + timedelta(minutes=10, seconds=1))
    assert "grace period ended" in send(team, too_slow, 0, DATA).text
    world.score_all()
    assert {row["method"] for row in team.board()} == {"Method", "Amended"}
