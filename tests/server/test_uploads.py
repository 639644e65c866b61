import hashlib
from contextlib import closing
from datetime import timedelta

import pytest

from roadboard_server.accounts.users import get_user
from roadboard_server.errors import TooLarge
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import UploadRequest
from roadboard_server.uploads.direct import DirectUpload
from tests.support.panoptic import shard
from tests.support.tus import create
from tests.support.world import CHALLENGE, TEST, TRUTHS, VALIDATION, Person, entry


def test_an_upload_is_stored_whole_and_scored_by_a_child_process(world):
    team = world.team("a")
    data = entry(mistakes=1, extra=[(99, bytes(3 << 20))], account="A@Example.org")
    submission = team.submit(data)
    assert (team.report(submission)["state"], team.report(submission)["progress"]) == ("queued", 0)
    world.work()
    report = team.report(submission)
    assert (report["state"], report["progress"], report["method"], report["error"]) == (
        "scored",
        1,
        "Method",
        None,
    )
    assert report["metrics"]["waq"] == 0.75 * 0.75
    assert report["file"] == {
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "ignored_frames": 0,
        "is_kept": True,
    }


def test_a_bad_file_gets_one_report_uses_no_slot_and_leaves_nothing(world):
    team = world.team("a")
    submission = team.submit(shard(TRUTHS["validation"] + TRUTHS["test"][1:], None, "else@example.org"))
    world.work()
    report = team.report(submission)
    assert (report["state"], report["metrics"], team.slots(), world.stored_files()) == ("failed", None, 3, [])
    for words in ('the split "validation" (5)', "Missing frames (1)", "no method name", '"else@example.org"'):
        assert words in report["error"]


@pytest.mark.parametrize(
    ("header", "params", "outcome"),
    [
        ({"method": None}, {}, "no method name"),
        ({"method": "x" * 121}, {}, "longer than 120"),
        ({"method": "by a@example.org"}, {}, "e-mail address"),
        ({"account": "outsider@example.org"}, {}, "not the address of a member"),
    ],
)
def test_an_ineligible_entry_keeps_no_scores(world, header, params, outcome):
    team = world.team("a")
    world.team("outsider")
    submission = team.submit(entry(**header), **params)
    world.score_all()
    report = team.report(submission)
    assert outcome in report["error"]
    assert (report["metrics"], team.slots(), world.stored_files()) == (None, 3, [])


def test_method_names(world):
    team = world.team("a")
    world.person("b").join(team)
    submissions = [
        team.submit(entry(method="In file", account="b@example.org"), method=" From\t request "),
        team.submit(entry(method="In file"), method="", visibility=""),
        team.submit(entry(method=b"Caf\xe9\0", extra=[(5, b"\0\xff")])),
    ]
    world.score_all()
    assert [team.report(id_)["method"] for id_ in submissions] == ["From request", "In file", "Caf\ufffd"]


def test_refused_requests_are_problem_details_and_leave_nothing(make_world):
    world = make_world(max_upload_size=1000)
    team = world.team("a")
    responses = [
        (413, team.upload(bytes(1001))),
        (413, team.upload(iter([bytes(600), bytes(600)]))),
        (413, team.post(f"{CHALLENGE}/teams", json={"name": "x" * 70_000})),
        (415, team.post(f"{TEST}/submissions", files={"file": entry()})),
        (422, team.upload(visibility="secret")),
        (422, team.upload(visiblity="private")),
        (422, team.upload(method="a\0b")),
        (404, team.upload(split=f"{CHALLENGE}/splits/nope")),
        (404, team.get("/api/v1/submissions/%00")),
        (404, team.get("/api/v1/nothing")),
        (405, team.request("DELETE", f"{TEST}/quota")),
        (401, Person(world.client, token="rb_guess").get(f"{TEST}/leaderboard")),
    ]
    for status, response in responses:
        assert (response.status_code, response.json()["status"]) == (status, status)
        assert response.headers["Content-Type"] == "application/problem+json"
    assert (team.slots(), world.stored_files()) == (3, [])


def test_free_uploads_have_a_rate_limit(make_world):
    team = make_world(uploads_per_hour=2).team("a")
    for _ in range(2):
        team.post(f"/api/v1/submissions/{team.submit()}/cancel")
    refusal = team.upload()
    assert refusal.status_code == 429
    assert 3500 < int(refusal.headers["Retry-After"]) <= 3600


def test_a_team_has_a_storage_limit(make_world):
    world = make_world(team_storage_size=len(entry()) + 20)
    team = world.team("a")
    first = team.submit()
    assert team.upload().status_code == 413
    team.submit(split=VALIDATION)
    team.post(f"/api/v1/submissions/{first}/cancel")
    second = team.submit()
    world.score_all()
    team.post(f"/api/v1/submissions/{second}/withdraw")
    assert f"submissions/{second}" in world.stored_files()
    team.submit()
    assert f"submissions/{second}" not in world.stored_files()


def test_plain_uploads_count_towards_the_storage_limit_while_they_arrive(make_world):
    world = make_world(team_storage_size=1000)
    team = world.team("a")
    with world.site.db.read() as session:
        request = UploadRequest(get_user(session, team.email), "pvps", "test")
    with closing(DirectUpload(world.site, request, 600)):
        assert (team.upload(bytes(500)).status_code, create(team, 500).status_code) == (413, 413)
        with closing(DirectUpload(world.site, request, 0)) as of_unknown_size:
            of_unknown_size.permit(400)
            with pytest.raises(TooLarge, match="storage limit"):
                of_unknown_size.permit(401)
            assert team.upload(bytes(1)).status_code == 413
    assert team.upload(iter([bytes(1001)])).status_code == 413
    team.submit(bytes(1000))


def test_the_share_of_a_dead_servers_upload_expires(make_world, set_time):
    world = make_world(team_storage_size=1000)
    team = world.team("a")
    with world.site.db.read() as session:
        request = UploadRequest(get_user(session, team.email), "pvps", "test")
    DirectUpload(world.site, request, 600)
    set_time(utc_now() + timedelta(hours=2))
    team.submit(bytes(1000))
