"""Intervals, views and exports of a board, and comparisons."""

import csv
import io
import json

import pytest

from roadboard.tracks.registry import track_named
from roadboard.v1.panoptic_pb2 import CameraSegmentationMetrics
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.leaderboards import boards
from tests.support.drives import ALWAYS_BEHIND, CLOSE, DRIVES, LABELS, LEADER, PAGE, add_drives, drive_entry
from tests.support.world import CHALLENGE, TEST, VALIDATION, entry, zipped_truth


@pytest.fixture
def field(world):
    """Three teams' entries, best first."""
    add_drives(world.organizer)
    teams = [world.team(name) for name in "abc"]
    ids = [
        teams[0].submit(
            drive_entry(LEADER, extra=[(3, "Ada Author")]), DRIVES, method="Leader", uses_video="true"
        ),
        teams[1].submit(drive_entry(CLOSE), DRIVES, method="50% & more_1", uses_video="false"),
        teams[2].submit(drive_entry(ALWAYS_BEHIND), DRIVES, method="Behind", uses_video="true"),
    ]
    world.score_all()
    return teams, ids


def methods(world, **query):
    return [
        row["method"] for row in world.visitor.get(f"{DRIVES}/leaderboard", params=query).json()["entries"]
    ]


def test_a_steady_lead_counts_although_the_intervals_overlap(world, field):
    leader, close, behind = rows = world.visitor.board(DRIVES)
    assert [row["level_with_leader"] for row in rows] == [True, True, False]
    assert behind["interval"][1] > leader["interval"][0]
    assert (leader["rank_range"], close["rank_range"][0], behind["rank_range"][1]) == ([1, 2], 1, 3)
    for row in rows:
        assert all(
            low <= row["metrics"][name] <= high > low for name, (low, high) in row["intervals"].items()
        )
    assert "not statistically significant" in world.visitor.get(PAGE).text

    for other, ahead in ((close, None), (behind, 0)):
        pair = {"entry": [leader["submission_id"], other["submission_id"]]}
        comparison = world.visitor.get("/api/v1/comparison", params=pair).json()
        wstq = comparison["differences"][0]
        assert (wstq["ahead"], wstq["difference"]) == (
            ahead,
            leader["metrics"]["wstq"] - other["metrics"]["wstq"],
        )
        assert comparison["breakdowns"] == []
    pair["entry"][1] = close["submission_id"]
    by_sequence = world.organizer.get("/api/v1/comparison", params=pair).json()["breakdowns"][-1]
    assert [row["ahead"] for row in by_sequence["rows"]] == [0, 0, 0, 0, None, 1, 1, 1]


def test_with_too_few_sequences_the_page_says_so(world):
    world.team("a").submit()
    world.score_all()
    [row] = world.visitor.board()
    assert (row["interval"], row["rank_range"], row["level_with_leader"]) == (None, None, None)
    for url in ("/challenges/pvps/test", f"/submissions/{row['submission_id']}"):
        assert "only 1 sequence," in world.visitor.get(url).text


def test_the_organizers_weights_and_the_combined_board_have_intervals(world, field):
    plain = world.visitor.board(DRIVES)[0]
    world.organizer.do("PATCH", DRIVES, weights={"miou": 3})
    weighted = world.visitor.board(DRIVES)[0]
    assert weighted["interval"] == pytest.approx(plain["intervals"]["miou"], abs=1e-6)
    assert world.visitor.report(field[1][0])["intervals"]["weighted"] == weighted["interval"]
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["drives", "test"]})
    field[0][0].submit(method="Leader")
    world.score_all()
    assert [row["interval"] for row in world.visitor.get(f"{CHALLENGE}/combined").json()["entries"]] == [None]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_search_ignores_accents(world):
    team = world.team("a")
    for method in ("Müller Łódź", "Mullet Søren", "한국"):
        team.submit(entry("validation"), VALIDATION, method=method)
    world.score_all()

    def found(words):
        entries = world.visitor.get(f"{VALIDATION}/leaderboard", params={"q": words}).json()["entries"]
        return sorted(each["method"] for each in entries)

    assert found("muller LODZ") == found("Mu\u0308ller") == ["Müller Łódź"]
    assert found("múllét soren") == ["Mullet Søren"]
    assert (found("한"), found("하")) == (["한국"], [])


def test_any_other_number_of_ticks_than_two_leads_back_to_the_leaderboard(world, field):
    def led_to(ids):
        return world.visitor.get(f"{PAGE}/compare", params={"sort": "date", "entry": ids}).headers["Location"]

    assert led_to([]) == led_to(["a"]) == f"{PAGE}?sort=date#tick-two"
    assert led_to(["a", "b"]) == "/compare?entry=a&entry=b"
    assert led_to(["a", "b", "c"]) == f"{PAGE}?sort=date&entry=a&entry=b&entry=c#tick-two"


def test_sorting_searching_filtering_and_paging(world, field, monkeypatch):
    monkeypatch.setattr(boards, "PAGE_LENGTH", 2)
    assert (
        methods(world, sort="date")
        == methods(world, sort="miou", reverse=True)
        == ["Behind", "50% & more_1", "Leader"]
    )
    assert methods(world, q=" ADA  leader") == methods(world, q="team a ada") == ["Leader"]
    assert methods(world, q="%") == methods(world, uses_video="false", q="") == ["50% & more_1"]
    assert methods(world, page=2) == methods(world, uses_video="true", entry=field[1][1:]) == ["Behind"]
    assert 'href="?sort=miou&amp;page=2"' in world.visitor.get(f"{PAGE}?sort=miou&uses_video=").text
    assert "no such page" in world.visitor.get(f"{PAGE}?page=9").text
    for query in ("sort=nothing", "as_of=yesterday", "as_of=2030-01-01T00:00", "page=0"):
        assert world.visitor.get(f"{PAGE}?{query}").status_code == 422


def test_exports(world, field):
    rows = list(csv.DictReader(io.StringIO(world.visitor.get(f"{DRIVES}/leaderboard.csv").text)))
    leader = world.visitor.board(DRIVES)[0]
    assert [float(rows[0][f"wstq_{end}"]) for end in ("low", "high")] == leader["interval"]
    table = world.visitor.get(f"{DRIVES}/leaderboard.tex", params={"entry": field[1][1:]}).text
    assert (r"2 & 50\% \& more\_1 & Team b & \textbf{" in table, "Leader" in table) == (True, False)
    message = CameraSegmentationMetrics.FromString(
        world.visitor.get(f"/api/v1/submissions/{field[1][0]}/metrics.binproto").content
    )
    assert {"wstq": message.wstq, "waq": message.waq, "miou": message.miou} == pytest.approx(
        leader["metrics"]
    )
    assert world.visitor.get(f"{TEST}/frames.csv").text.splitlines()[1] == 'test-context,"1,FRONT",1,5'


def test_a_dated_link_keeps_its_board_less_what_has_been_hidden(world, field):
    teams, ids = field
    moment = world.visitor.get(f"{DRIVES}/leaderboard").json()["changed_at"]
    before = world.visitor.board(DRIVES)
    teams[0].submit(drive_entry(ALWAYS_BEHIND), DRIVES, method="Leader")
    world.score_all()
    teams[0].do("PATCH", f"/api/v1/submissions/{ids[0]}", method="Renamed")
    assert world.visitor.get(f"{DRIVES}/leaderboard", params={"as_of": moment}).json()["entries"] == before
    teams[1].do("PATCH", f"/api/v1/submissions/{ids[1]}", visibility="anonymous", method="Nameless")
    teams[2].do("PATCH", f"/api/v1/submissions/{ids[2]}", visibility="private")
    assert methods(world, as_of=moment) == ["Leader", "Nameless", "(hidden since)"]
    assert not any(
        word in world.visitor.get(PAGE, params={"as_of": moment}).text
        for word in ("Team b", "more_1", "Behind")
    )
    assert (methods(world, as_of="2020-01-01"), len(methods(world, as_of="2999-01-01"))) == ([], 3)


def test_a_repeated_view_gets_304_until_the_board_changes(world, field):
    for url in (PAGE, f"{DRIVES}/leaderboard", f"{DRIVES}/leaderboard.csv"):
        known = {"If-None-Match": world.visitor.get(url).headers["ETag"]}
        repeat = world.visitor.get(url, headers=known)
        assert (repeat.status_code, repeat.content) == (304, b"")
        field[0][0].do("PATCH", f"/api/v1/submissions/{field[1][0]}", method=f"Name {len(url)}")
        assert world.visitor.get(url, headers=known).status_code == 200


def all_views(person, ids):
    """Everything that the new pages and exports show of these entries."""
    queries = ("", "?q=a", "?sort=date&uses_video=true", "?as_of=2999-01-01", f"?entry={ids[-1]}")
    bases = (PAGE, *(f"{DRIVES}/leaderboard{kind}" for kind in ("", ".csv", ".tex")))
    urls = ["/challenges/pvps", *(base + query for base in bases for query in queries)]
    for id_ in ids:
        urls += [
            f"/submissions/{id_}",
            f"/compare?entry={ids[0]}&entry={id_}",
            f"/api/v1/comparison?entry={id_}&entry={ids[0]}",
        ]
        urls += [f"/api/v1/submissions/{id_}{tail}" for tail in ("", "/metrics.binproto", "/pictures/1.png")]
    answers = {url: person.get(url) for url in urls}
    return {
        url: (answer.status_code, answer.headers.get("ETag"), answer.text) for url, answer in answers.items()
    }


def test_a_private_entry_and_a_freeze_change_no_view(world, field):
    teams, ids = field
    private = teams[0].submit(
        drive_entry([0] * 8), DRIVES, method="Leader", visibility="private", uses_video="true"
    )
    before = all_views(teams[1], [*ids, private])
    world.score_all()
    assert all_views(teams[1], [*ids, private]) == before

    world.organizer.do("POST", f"{DRIVES}/freeze")
    late = teams[0].submit(drive_entry([0] * 8), DRIVES, method="Late", uses_video="true")
    before = all_views(teams[1], [*ids, late])
    world.score_all()
    teams[0].do("POST", f"{CHALLENGE}/team/rename", name="New name")
    teams[2].do("POST", f"/api/v1/submissions/{ids[2]}/withdraw")
    assert all_views(teams[1], [*ids, late]) == before


def test_an_anonymous_entry_cannot_be_traced(world, field):
    teams, ids = field
    timing = b"\x38\x03\x45\x00\x00\x9a\x42"  # frame_dt 3 and runtime_ms 77
    file = drive_entry([0] * 8, extra=[(3, "Telltale")]) + timing
    masked = teams[1].submit(file, DRIVES, method="Masked", visibility="anonymous", uses_extra_data="true")
    world.score_all()
    assert teams[1].report(masked)["about"]["runtime_ms"] == 77
    assert [(row["attempts"], row["about"] is None) for row in world.visitor.board(DRIVES)] == [
        (None, True)
    ] + [(1, False)] * 3
    assert "Masked" not in methods(world, q="team b") + methods(world, q="telltale") + methods(
        world, uses_extra_data=True
    )
    assert "Telltale" not in json.dumps(all_views(world.visitor, [masked, *ids]))
    message = CameraSegmentationMetrics.FromString(
        world.visitor.get(f"/api/v1/submissions/{masked}/metrics.binproto").content
    )
    assert not message.HasField("runtime_ms")


def test_pictures_are_as_secret_as_the_labels(world):
    add_drives(world.organizer)
    team = world.team("a")
    submission = team.submit(drive_entry(LEADER, switching=[5]), DRIVES)
    world.score_all()
    assert world.organizer.report(submission)["pictures"] == {
        "is_waiting": True,
        "exhibits": None,
        "has_images": False,
    }
    world.work([PICTURE_QUEUE])
    picture = f"/api/v1/submissions/{submission}/pictures/1.png"
    for person in (team, world.visitor):
        assert "secret-drive" not in json.dumps(all_views(person, [submission]))
        assert (person.get(picture).status_code, person.report(submission)["pictures"]) == (404, None)
    assert world.organizer.get(picture).content.startswith(b"\x89PNG")

    world.organizer.do("PATCH", DRIVES, labels="public", reveal_labels=True)
    assert "Car in secret-drive-5" in world.visitor.get(f"/submissions/{submission}").text
    assert world.visitor.get(picture).status_code == 200
    team.do("PATCH", f"/api/v1/submissions/{submission}", visibility="private")
    assert [person.get(picture).status_code for person in (world.visitor, team)] == [404, 200]


def test_pictures_that_fail_cost_no_score(make_world):
    world = make_world(max_attempts=1, job_memory_limit="1MiB")
    team = world.team("a")
    submission = team.submit()
    world.score_all()
    world.work([PICTURE_QUEUE])
    report = world.organizer.report(submission)
    assert (report["state"], report["pictures"], team.slots()) == (
        "scored",
        {"is_waiting": False, "exhibits": None, "has_images": False},
        2,
    )


def test_a_frozen_entry_of_an_earlier_truth_shows_no_labels(world, field):
    world.organizer.do("POST", f"{DRIVES}/freeze")
    world.organizer.request("PUT", f"{DRIVES}/truth", content=zipped_truth(LABELS[:6]))
    world.score_all()
    world.organizer.do("PATCH", DRIVES, labels="public", reveal_labels=True)
    assert "secret-drive-7" not in json.dumps(all_views(world.visitor, field[1]))


def test_a_dated_link_does_not_unmask_an_entry_that_became_anonymous(world, field):
    team = field[0][0]
    submission = team.submit(drive_entry(CLOSE), DRIVES, method="Leader")
    world.score_all()
    moment = world.visitor.get(f"{DRIVES}/leaderboard").json()["changed_at"]
    team.do("PATCH", f"/api/v1/submissions/{submission}", visibility="anonymous", method="Masked")
    rows = world.visitor.get(f"{DRIVES}/leaderboard", params={"as_of": moment}).json()["entries"]
    assert [(row["method"], row["attempts"]) for row in rows if row["team"] == "Team a"] == [("Leader", 1)]


def test_resamples_follow_their_metrics_when_a_track_reorders_them(world, field, monkeypatch):
    def uncertainty(**ranking):
        world.organizer.do("PATCH", DRIVES, **ranking)
        rows = world.visitor.board(DRIVES)
        return [(row["method"], row["interval"], row["rank_range"], row["level_with_leader"]) for row in rows]

    before = uncertainty(weights={"waq": 1})
    track = track_named("panoptic")
    monkeypatch.setattr(track, "metrics", track.metrics[::-1])
    assert uncertainty(weights={"waq": 2}) == before
