"""A site with a track from another package, whose metric is in metres; and the same site without it."""

import csv
import io
import logging
import threading

import pytest
import sqlalchemy as sa

import roadboard
from roadboard_server.errors import Invalid
from roadboard_server.jobs.models import Job, JobKind
from roadboard_server.leaderboards.cache import warm_boards
from roadboard_server.maintenance import housekeeping, sweep
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_worker.attempts import attempt
from tests.support.plugins import depth_entry, depth_files, installed, write_files, write_package
from tests.support.services import free_port, running_smtp
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, url, write_challenge

DAY, NIGHT = f"{CHALLENGE}/splits/day", f"{CHALLENGE}/splits/night"
SPLITS = """
[splits.night]
truth = "night"
rank_by = "rmse"

[combined]
splits = ["day", "night"]

[splits.day]
truth = "day"
labels = "public"
"""
REPORTED = """
[[splits.day.reported]]
source = "A paper"
columns = ["mae", "delta1"]
other_protocol = []
rows = [{ method = "Old", %s }]
"""


@pytest.fixture
def world(make_world):
    return make_world(max_attempts=1)


@pytest.fixture
def package(tmp_path):
    return write_package(tmp_path / "site", "plugin", "depth")


@pytest.fixture
def apply(world, tmp_path, package):
    with installed(package):
        for name in ("day", "night"):
            labels = write_files(tmp_path / f"{name} labels", depth_files(prefix=name))
            roadboard.import_labels("depth-maps", labels, tmp_path / name)
    return lambda more="": apply_challenge(
        world.site, write_challenge(tmp_path, CHALLENGE_FILE + SPLITS + more)
    )


def submit_both(team, method, day, night):
    team.submit(depth_entry(night, "night"), NIGHT, method=method)
    return team.submit(depth_entry(day, "day"), DAY, method=method)


def test_every_view_is_right_for_an_error_in_metres(world, apply, package):
    with installed(package):
        apply(REPORTED % "values = [120.5, 40]")
        team, visitor = world.team("a"), world.visitor
        far, near = submit_both(team, "Far", 12, 8), submit_both(team, "Near", 3.5, 2.5)
        world.score_all()

        board = visitor.do("GET", f"{DAY}/leaderboard")
        assert [row["method"] for row in board["entries"]] == ["Near", "Far"]
        assert board["best"]["mae"] == pytest.approx(3.5)
        assert board["reported"][0]["entries"][0]["metrics"] == {"mae": 120.5, "delta1": 0.4}
        page = visitor.get("/challenges/pvps/day").text
        assert [text for text in (">120.5<", ">40.0<", "MAE, m", ">12.00<") if text not in page] == []

        best, _ = csv.DictReader(io.StringIO(visitor.get(f"{DAY}/leaderboard.csv").text))
        assert 2.5 < float(best["mae_low"]) < float(best["mae"]) < float(best["mae_high"]) < 4.5
        latex = visitor.get(f"{DAY}/leaderboard.tex").text
        assert [
            text
            for text in (r"MAE (m) $\downarrow$", r"\textbf{3.50}", "In percent: Delta 1.")
            if text not in latex
        ] == []

        gap = visitor.do("GET", f"/api/v1/comparison?entry={near}&entry={far}")["differences"][0]
        assert (gap["difference"], gap["ahead"]) == (pytest.approx(-8.5), 0)
        assert -11 < gap["interval"][0] < -8.5 < gap["interval"][1] < -6

        first, second = visitor.do("GET", f"{CHALLENGE}/combined")["entries"]
        assert [first["metrics"]["mae"], second["metrics"]["mae"]] == pytest.approx([3, 10])
        assert first["interval"][0] < 3 < first["interval"][1] < second["interval"][0]

        assert team.report(near)["pictures"] is None
        assert ">3.50<" in visitor.get(f"/submissions/{near}").text
        with world.site.db.read() as session:
            assert set(session.scalars(sa.select(Job.kind))) == {JobKind.SCORE}

        world.organizer.do("PATCH", DAY, weights={"mae": 3, "rmse": 1})
        board = visitor.do("GET", f"{DAY}/leaderboard")
        top, column = board["entries"][0], board["columns"][0]
        assert (top["method"], column["unit"], column["higher_is_better"]) == ("Near", "m", False)
        assert top["metrics"]["weighted"] == pytest.approx((3 * 3.5 + top["metrics"]["rmse"]) / 4)
        assert 2.5 < top["interval"][0] < top["metrics"]["weighted"] < top["interval"][1] < 4.5


def test_what_has_no_meaning_in_metres_is_refused(apply, package):
    with installed(package):
        for more, reason in (
            ("weights = { mae = 1, delta1 = 1 }", r"a mean of MAE \(m\), Delta 1 has no meaning"),
            (REPORTED % "percent = [3.5, 40]", "is no percentage"),
            (REPORTED % "values = [-1, 40]", "no possible MAE"),
            (REPORTED % "values = [1, 140]", "no possible Delta 1"),
            (REPORTED % "note = ''", "either `percent` or `values`"),
        ):
            with pytest.raises(Invalid, match=reason):
                apply(more)


def test_a_site_goes_on_without_one_of_its_tracks(world, apply, package, caplog):
    with installed(package):
        apply(REPORTED % "values = [120.5, 40]")
        team, organizer = world.team("a"), world.organizer
        scored = submit_both(team, "Scored", 3.5, 3.5)
        world.score_all()
        waiting = team.submit(depth_entry(2, "day"), DAY, method="Waiting")

    other = team.submit()
    for task in (sweep, housekeeping, warm_boards):
        task(world.site)
    world.work()
    assert team.report(other)["state"] == "scored"
    assert len(team.board(TEST)) == 1
    assert [record.message for record in caplog.records if record.levelno >= logging.ERROR] == []

    for address in ("/", "/challenges/pvps"):
        assert "depth (track not installed)" in world.visitor.get(address).text
    for address in ("/teams/pvps", "/account", "/challenges/pvps/test"):
        world.page_for(team, address)
    for page in ("", "/jobs", "/teams", "/submissions", "/baselines", "/splits/test"):
        world.page_for(organizer, f"/manage/pvps{page}")
    assert len(team.do("GET", "/api/v1/challenges")["challenges"][0]["splits"]) == 4
    apply(REPORTED % "values = [120.5, 40]")
    organizer.do("PATCH", TEST, rank_by="miou")
    organizer.do("PATCH", NIGHT, closed=True)
    for response in (
        *map(team.get, (f"{DAY}/leaderboard", f"{CHALLENGE}/combined", url(scored), url(waiting))),
        *map(team.get, ("/challenges/pvps/day", "/challenges/pvps/combined", f"/submissions/{scored}")),
        team.upload(depth_entry(1, "day"), DAY),
        organizer.post(f"{NIGHT}/finalize"),
        organizer.patch(DAY, rank_by="anything"),
        organizer.patch(CHALLENGE, combined={"splits": ["day", "night"], "rank_by": "anything"}),
    ):
        assert (response.status_code, "is not installed on this site" in response.text) == (503, True)

    with installed(package):
        assert team.report(waiting)["state"] == "queued"
        world.score_all()
        assert [row["method"] for row in team.board(DAY)] == ["Waiting", "Scored"]


def test_a_job_waits_if_the_package_breaks_under_a_running_worker(world, apply, package):
    with installed(package):
        apply()
        team = world.team("a")
        submission = team.submit(depth_entry(2, "day"), DAY, method="Mine")
        (package / "plugin.py").write_text("import a_missing_library")
        attempt(world.site, world.claim(), threading.Event())
        assert team.report(submission)["state"] == "queued"


def test_a_board_outlives_a_change_of_its_tracks_metrics(world, apply, package):
    with installed(package):
        apply(REPORTED % "values = [120.5, 40]")
        submit_both(world.team("a"), "Mine", 2, 2)
        world.score_all()
    write_package(
        package, "plugin", "depth", "DepthTrack.metrics = [Metric('new', '', ''), DepthTrack.metrics[0]]"
    )
    with installed(package):
        for split in ("day", "night", "combined"):
            assert world.visitor.get(f"/challenges/pvps/{split}").status_code == 200
        [row] = world.visitor.board(DAY)
        assert (row["rank"], row["metrics"]["new"], row["metrics"]["mae"]) == (None, None, pytest.approx(2))


def test_organizers_mend_rankings_one_by_one_and_final_ranks_stay(world, apply, package):
    organizer = world.organizer
    with installed(package):
        apply("weights = { rmse = 1 }\n" + REPORTED % "values = [120.5, 40]")
        organizer.do("PATCH", NIGHT, rank_by=None)
        ids = [submit_both(world.team(name), name, error, error) for name, error in (("a", 3), ("b", 2))]
        world.score_all()
        organizer.do("PATCH", NIGHT, closed=True)
        organizer.do("POST", f"{NIGHT}/finalize")
        organizer.do("PATCH", CHALLENGE, combined={"splits": ["day", "night"], "rank_by": "rmse"})
        final = organizer.do("GET", f"{NIGHT}/leaderboard")["final"]
    write_package(
        package, "plugin", "depth", "DepthTrack.metrics = [Metric('new', '', ''), DepthTrack.metrics[0]]"
    )
    with installed(package):
        assert "By sequence" in world.page_for(organizer, f"/submissions/{ids[0]}")
        organizer.do("GET", f"/api/v1/comparison?entry={ids[0]}&entry={ids[1]}")
        organizer.do("PATCH", TEST, closed=True)
        organizer.do("PATCH", DAY, weights=None, rank_by="mae")
        assert [row["method"] for row in world.visitor.board(DAY)] == ["b", "a"]
        for ranking in (final, organizer.do("GET", f"{NIGHT}/leaderboard")["final"]):
            assert [(row["rank"], row["method"]) for row in ranking] == [(1, "b"), (2, "a")]


GIVING = """
_result = DepthTrack.result
DepthTrack.result = lambda self, truth, receipt, statistics: _result(self, truth, receipt, %s)
"""


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (
            GIVING % "{name: rows[1:] for name, rows in statistics.items()}",
            "a row for each of the 8 sequences",
        ),
        (GIVING % "statistics, classes={'car': {}}", "needs `class_metrics`"),
        ("DepthTrack.compute = lambda self, totals: {'mae': 1}", 'gives no "rmse"'),
    ],
)
def test_a_slip_in_a_track_is_named(apply, package, tmp_path, code, complaint):
    write_package(package, "plugin", "depth", code)
    with installed(package), pytest.raises(roadboard.RoadboardError, match=complaint):
        roadboard.score(tmp_path / "day", tmp_path / "day labels")


def test_a_track_may_give_numpys_numbers_and_infinity(world, apply, package):
    code = GIVING % "statistics, counts={'holes': np.int64(1234)}, details={'gaps': np.array([np.nan])}"
    code += "DepthTrack.compute = lambda self, totals: {'mae': -np.inf, 'rmse': np.inf, 'delta1': np.nan}"
    write_package(package, "plugin", "depth", code)
    with installed(package):
        apply()
        team = world.team("a")
        submission = team.submit(depth_entry(2, "day"), DAY, method="Mine")
        world.score_all()
        report = team.report(submission)
        assert (report["metrics"], report["details"]) == (
            {"mae": 0, "rmse": None, "delta1": None},
            {"gaps": [None]},
        )
        assert "<dt>holes</dt><dd>1,234</dd>" in world.page_for(team, f"/submissions/{submission}")


def test_mail_gives_each_score_in_its_unit(make_world, apply, package):
    world = make_world(
        smtp_url=f"smtp://127.0.0.1:{(port := free_port())}",
        public_url="https://example.org",
        mail_from="b@example.org",
    )
    with installed(package), running_smtp(port) as mailbox:
        apply()
        world.team("a").submit(depth_entry(3.5, "day"), DAY, method="Mine")
        world.score_all()
        housekeeping(world.site)
        [(_, message)] = mailbox.take()
    assert "MAE: 3.50 m" in message.get_content()
