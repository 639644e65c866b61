"""The same bytes sent again, as after a lost answer."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from tests.support.tus import begin, create, send
from tests.support.world import TEST, VALIDATION, entry, relabelled, url, zipped_truth

DATA = entry()


def test_they_point_to_the_entry_and_use_no_slot(world):
    team = world.team("a")
    first = team.submit(DATA, visibility="private")
    for _ in ("waiting", "scored"):
        again = world.person(_).join(team).upload(DATA)
        assert (again.json(), again.headers["Location"]) == ({"id": first, "is_repeat": True}, url(first))
        world.score_all()
    upload = begin(team, len(DATA))
    assert send(team, upload, 0, DATA).headers["Roadboard-Submission"] == first
    upload_id = upload.rpartition("/")[2]
    assert (team.do("GET", upload)["submission_id"], team.report(upload_id)["id"]) == (first, first)
    assert "submitted this file before" in world.page_for(team, f"/submissions/{upload_id}")
    assert (team.slots(), team.report(first)["visibility"]) == (2, "private")
    assert [name for name in world.stored_files() if "statistics" not in name] == [f"submissions/{first}"]
    assert world.team("b").submit(DATA) != first


def test_also_when_they_used_the_last_slot(world):
    team, sha256 = world.team("a"), hashlib.sha256(DATA).hexdigest()
    *_, last = team.submit(), team.submit(), team.submit(DATA)
    assert team.submit(DATA) == team.submit(DATA, sha256=sha256) == last
    preview = team.do("POST", f"{TEST}/preview", sha256=sha256, size=len(DATA), method_in_file="Method")
    assert (preview["is_repeat"], preview["same_file"]["id"]) == (True, last)
    assert send(team, begin(team, len(DATA), sha256=sha256), 0, DATA).headers["Roadboard-Submission"] == last
    assert last in create(team, len(DATA)).json()["detail"]
    other = DATA.replace(b"Method", b"Mother")
    assert [team.upload(other).status_code, team.upload(other, sha256=sha256).status_code] == [429, 422]


def test_several_at_once_make_one_entry(world):
    team = world.team("a")
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: team.submit(DATA), range(6)))) == 1
    assert team.slots() == 2


def test_they_are_a_new_entry_where_the_earlier_one_is_gone_or_there_is_no_quota(world):
    team = world.team("a")
    cancelled = team.submit(DATA)
    team.do("POST", f"{url(cancelled)}/cancel")
    withdrawn = team.submit(DATA)
    world.score_all()
    team.do("POST", f"{url(withdrawn)}/withdraw")
    free = [team.submit(entry("validation"), VALIDATION) for _ in range(2)]
    assert len({cancelled, withdrawn, team.submit(DATA), *free}) == 5


def test_a_method_name_that_was_forgotten_reaches_the_waiting_entry(world):
    team, nameless = world.team("a"), entry(method=None)
    first = team.submit(nameless)
    assert team.submit(nameless, method="Named") == first
    world.score_all()
    assert team.report(first)["method"] == "Named"


def test_a_refusal_after_closing_points_to_the_entry(world):
    team = world.team("a")
    first = team.submit(DATA)
    world.organizer.do("PATCH", TEST, closed=True)
    assert first in team.upload(DATA).json()["detail"]
    sha256 = hashlib.sha256(DATA).hexdigest()
    assert team.do("POST", f"{TEST}/preview", sha256=sha256, method_in_file="Method")["is_repeat"]


def test_an_entry_that_a_rescoring_left_without_scores_can_be_sent_again_and_not_chosen(world):
    team = world.team("a")
    first = team.submit(DATA)
    world.score_all()
    world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(relabelled(1)))
    world.finish(world.claim(), b"junk")
    assert team.request("PUT", f"{url(first)}/final").status_code == 409
    assert team.submit(DATA) != first
