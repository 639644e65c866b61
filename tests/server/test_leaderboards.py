import csv
import io

import sqlalchemy as sa

from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.submissions.models import Evaluation
from tests.support.world import CHALLENGE_FILE, TEST, VALIDATION, entry, write_challenge


def rows(person):
    return [(row["rank"], row["team"], row["method"]) for row in person.board()]


def test_ties_share_a_rank_and_null_has_none(world):
    for name, mistakes in (("a", 2), ("b", 1), ("c", 1), ("d", 0)):
        last = world.team(name).submit(entry(mistakes=mistakes))
    world.score_all()
    with world.site.db.write() as session:
        undefined = {"wstq": None, "waq": 0, "miou": None}
        session.execute(
            sa.update(Evaluation).where(Evaluation.submission_id == last).values(metrics=undefined)
        )
    assert [row[:2] for row in rows(world.visitor)] == [
        (1, "Team b"),
        (1, "Team c"),
        (3, "Team a"),
        (None, "Team d"),
    ]
    assert "n/a" in world.visitor.get("/challenges/pvps/test").text


def test_the_latest_listed_entry_of_a_method_stands_even_if_worse(world):
    team = world.team("a")
    better, worse = team.submit(entry(mistakes=0)), team.submit(entry(mistakes=2))
    team.submit(entry(mistakes=1), visibility="private")
    first, second, third = world.claim(), world.claim(), world.claim()
    for claim in (third, second, first):
        world.finish(claim)
    assert [row["submission_id"] for row in team.board()] == [worse]
    assert team.post(f"/api/v1/submissions/{worse}/withdraw").json()["withdrawn"]
    assert [row["submission_id"] for row in team.board()] == [better]
    assert world.visitor.report(worse)["status"] == 404


def test_others_see_an_entry_only_once_it_is_scored(world):
    submission = world.team("a").submit()
    assert (world.visitor.report(submission)["status"], rows(world.visitor)) == (404, [])
    world.score_all()
    assert world.visitor.report(submission)["team"] == "Team a"
    assert world.team("b").post(f"/api/v1/submissions/{submission}/withdraw").status_code == 403


def test_an_anonymous_entry_shows_method_date_and_scores_only(world):
    team = world.person("a").start_team("Telltale team")
    about = [
        (3, "Telltale author"),
        (4, "Telltale lab"),
        (5, "Telltale text"),
        (6, "https://telltale.example"),
    ]
    submission = team.submit(entry(extra=about), visibility="anonymous")
    world.score_all()
    assert rows(world.visitor) == [(1, None, "Method")]
    digest = team.report(submission)["file"]["sha256"]
    pages = ["/challenges/pvps/test", f"/submissions/{submission}", f"/api/v1/submissions/{submission}"]
    for url in (*pages, f"{TEST}/leaderboard", f"{TEST}/leaderboard.csv"):
        text = world.visitor.get(url).text
        assert ("Method" in text, "telltale" in text.lower(), digest in text) == (True, False, False), url
    assert team.report(submission)["about"]["affiliation"] == "Telltale lab"


def test_a_hidden_split_gives_totals_only(world, tmp_path):
    team, organizer = world.team("a"), world.person("o", is_organizer=True)
    hidden, public = team.submit(), team.submit(entry("validation"), VALIDATION)
    world.score_all()

    def details(person, submission):
        report = person.report(submission)
        return [part for part in ("classes", "sequences") if report[part]]

    assert details(team, hidden) == details(world.visitor, hidden) == []
    assert details(organizer, hidden) == details(world.visitor, public) == ["classes", "sequences"]
    apply_challenge(world.site, write_challenge(tmp_path, CHALLENGE_FILE + "show_classes = true"))
    assert details(team, hidden) == ["classes"]


def test_users_text_stays_text(world):
    team = world.person("a").start_team('=HYPERLINK("x"),<b>')
    about = [
        (3, "Lab <a.b@lab.example.org>"),
        (4, "{a, b}@lab.example.org"),
        (5, "<script>x</script>"),
        (6, "javascript:alert(1)"),
    ]
    submission = team.submit(entry(mistakes=1, extra=about), method="<img src=x>")
    world.score_all()
    [row] = csv.DictReader(io.StringIO(world.visitor.get(f"{TEST}/leaderboard.csv").text))
    assert (row["team"], row["waq"]) == ('\'=HYPERLINK("x"),<b>', "0.5625")
    for url in ("/challenges/pvps/test", f"/submissions/{submission}"):
        page = world.visitor.get(url).text
        assert "&lt;img src=x&gt;" in page
        assert not any(raw in page for raw in (",<b>", "<script>x", "javascript:", "lab.example.org"))


def test_the_number_of_queries_does_not_grow_with_the_board(world):
    queries = []
    sa.event.listen(world.site.db.engine, "before_cursor_execute", lambda *_: queries.append(1))
    counts = set()
    for name in "abc":
        world.team(name).submit()
        world.score_all()
        queries.clear()
        assert f"Team {name}" in world.visitor.get("/challenges/pvps/test").text
        counts.add(len(queries))
    assert len(counts) == 1
