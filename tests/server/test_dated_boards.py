"""Dated links, the listing of best entries, and what an entry's page says of its place."""

import pytest

from tests.support.drives import ALWAYS_BEHIND, CLOSE, DRIVES, LEADER, PAGE, add_drives, drive_entry
from tests.support.world import CHALLENGE, TEST, fresh_entry, url

COMBINED = f"{CHALLENGE}/combined"
HIDINGS = {
    "withdrawn": lambda world, team, id_: team.do("POST", f"{url(id_)}/withdraw"),
    "private": lambda world, team, id_: team.do("PATCH", url(id_), visibility="private"),
    "disqualified": lambda world, team, id_: world.organizer.do(
        "POST", f"{CHALLENGE}/submissions/{id_}/disqualify", reason="Copied"
    ),
}


def verdicts(board):
    return [(row["rank"], row["rank_range"], row["level_with_leader"]) for row in board["entries"]]


@pytest.mark.parametrize("how", HIDINGS)
def test_a_placeholder_keeps_the_ranks_and_gives_nothing_away(world, how):
    add_drives(world.organizer)
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": ["drives", "test"]})
    teams, ids = [world.team(name) for name in "abc"], []
    for team, flaws, name in zip(teams, (LEADER, CLOSE, ALWAYS_BEHIND), ("Secret", "B", "C"), strict=True):
        ids.append(team.submit(drive_entry(flaws), DRIVES, method=name, uses_video="true"))
        team.submit(method=name)
    world.score_all()
    before = {path: world.visitor.do("GET", path) for path in (f"{DRIVES}/leaderboard", COMBINED)}
    HIDINGS[how](world, teams[0], ids[0])
    world.organizer.do("PATCH", DRIVES, weights={"miou": 1}, list_by="best")
    world.organizer.do("PATCH", CHALLENGE, combined={"splits": {"drives": 1, "test": 5}, "rank_by": "miou"})

    for (path, board), page in zip(before.items(), (PAGE, "/challenges/pvps/combined"), strict=True):
        link, score = {"as_of": board["changed_at"]}, board["entries"][0]["metrics"]["wstq"]
        dated = teams[0].get(path, params=link).json()
        assert (verdicts(dated), dated["entries"][1:]) == (verdicts(board), board["entries"][1:])
        assert (dated["entries"][0]["is_hidden"], dated["entries"][0]["is_own"]) == (True, False)
        for view in (page, path, f"{path}.csv", f"{path}.tex"):
            text = world.visitor.get(view, params=link).raise_for_status().text
            assert "idden since" in text
            assert [
                each
                for each in ("Secret", "Team a", ids[0], str(score), f"{100 * score:.2f}")
                if each in text
            ] == []

    link = {"as_of": before[f"{DRIVES}/leaderboard"]["changed_at"]}
    assert "not statistically significant" in world.visitor.get(PAGE, params=link).text

    def ranks(**query):
        board = world.visitor.get(f"{DRIVES}/leaderboard", params=link | query).json()
        return [row["rank"] for row in board["entries"]]

    assert ranks(q="secret") == ranks(q="hidden") == ranks(entry=ids[0]) == []
    assert ranks(uses_video=True) == [2, 3]
    assert ranks(sort="date", reverse=True) == ranks(sort="miou") == [2, 3, 1]


@pytest.mark.parametrize("which", [0, 1])
def test_a_submission_that_turns_anonymous_moves_no_dated_rank(world, which):
    team = world.team("a")
    ids = [team.submit(fresh_entry(mistakes=mistakes), method="M") for mistakes in (0, 2)]
    world.team("b").submit(fresh_entry(mistakes=1), method="Other")
    world.score_all()
    link = {"as_of": world.visitor.do("GET", f"{TEST}/leaderboard")["changed_at"]}
    team.do("PATCH", url(ids[which]), visibility="anonymous")
    rows = world.visitor.get(f"{TEST}/leaderboard", params=link).json()["entries"]
    assert [(row["rank"], row["team"]) for row in rows] == [(1, "Team b"), (2, None if which else "Team a")]


def test_a_dated_link_keeps_a_freeze_after_it_has_ended(world):
    team = world.team("a")
    first = team.submit(method="M")
    world.score_all()
    world.organizer.do("POST", f"{TEST}/freeze")
    team.submit(method="M")
    world.score_all()
    moment = world.organizer.do("GET", f"{TEST}/leaderboard?live=true")["changed_at"]
    assert world.visitor.report(first)["replaced_by"] is None
    world.organizer.do("POST", f"{TEST}/reveal")
    rows = world.visitor.get(f"{TEST}/leaderboard", params={"as_of": moment}).json()["entries"]
    assert [row["submission_id"] for row in rows] == [first]


def test_the_table_the_chart_and_the_pages_agree_on_latest_and_best(world):
    team = world.team("a")
    good, equal, poor = (team.submit(fresh_entry(mistakes=n), method="M") for n in (0, 0, 2))
    world.score_all()
    for list_by, shown, replacements in (
        ("latest", poor, [equal, poor, None]),
        ("best", good, [None, good, good]),
    ):
        world.organizer.do("PATCH", TEST, list_by=list_by)
        [row] = world.visitor.board()
        assert row["submission_id"] == shown
        assert (
            f" to {100 * row['metrics']['wstq']:.2f} on " in world.visitor.get("/challenges/pvps/test").text
        )
        found = [world.visitor.report(each)["replaced_by"] for each in (good, equal, poor)]
        assert [each and each["submission_id"] for each in found] == replacements
        assert f'href="/submissions/{shown}"' in world.visitor.get(f"/submissions/{equal}").text


def test_no_hidden_entry_is_named_as_a_replacement(world):
    team = world.team("a")
    ids = [team.submit(method="M", visibility=each) for each in ("public", "anonymous", "private")]
    world.score_all()
    assert [team.report(each)["replaced_by"] for each in ids] == [None] * 3


def test_a_finalists_page_gives_its_final_rank_and_award(world):
    first, second = world.team("a"), world.team("b")
    for method in "XYZ":
        first.submit(method=method)
    entry = second.submit(fresh_entry(mistakes=1), method="M")
    world.score_all()
    world.organizer.do("PATCH", TEST, closed=True)
    world.organizer.do("POST", f"{TEST}/finalize", awards=["Winner", "Runner-up"])
    report, page = world.visitor.report(entry), world.visitor.get(f"/submissions/{entry}").text
    assert (report["final_rank"], report["award"]) == (2, "Runner-up")
    assert ("final rank 2" in page, "Runner-up" in page, "rank 4" in page) == (True, True, False)
