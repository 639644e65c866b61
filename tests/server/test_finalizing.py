"""Previewing a final ranking, amending it, and going on after it."""

import html
import re
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from roadboard_cli.main import app
from roadboard_server.accounts.models import OutboxEmail
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.submissions.models import Evaluation
from roadboard_server.teams.models import Team
from tests.support.upgrades import correct_the_metrics
from tests.support.world import (
    CHALLENGE,
    CHALLENGE_FILE,
    TEST,
    VALIDATION,
    final,
    fresh_entry,
    url,
    write_challenge,
)

PAGE, MANAGE = "/challenges/pvps/test", "/manage/pvps/splits/test"
AWARDS = ["Gold", "Silver"]


@pytest.fixture
def world(make_world):
    return make_world(
        smtp_url="smtp://127.0.0.1:1", public_url="https://example.org", mail_from="b@example.org"
    )


def enter(world, name, mistakes, **details):
    team = world.team(name)
    team.entry = team.submit(fresh_entry(mistakes=mistakes), method=name.lower(), **details)
    team.moderation = f"{CHALLENGE}/submissions/{team.entry}"
    world.score_all()
    return team


def finalize(world):
    world.organizer.do("PATCH", TEST, closed=True)
    world.organizer.do("POST", f"{TEST}/finalize", awards=AWARDS)


def preview(world, *awards):
    return world.organizer.get(f"{TEST}/final-preview", params={"award": awards}).json()


def mail(world, subject):
    with world.site.db.read() as session:
        return session.scalars(sa.select(OutboxEmail.body).where(OutboxEmail.subject.contains(subject))).all()


def standing(world):
    return [(rank, method, award) for rank, _, method, award in final(world)]


def test_the_preview_gives_every_reason_and_is_what_gets_stored(world):
    organizer = world.organizer
    ann, bob, cy, dee, eve = (enter(world, name, 0) for name in ("Ann", "Bob", "Cy", "Dee", "Eve"))
    bob.do("PUT", f"{url(bob.entry)}/final")
    world.team("Flo").submit(b"no submission")
    world.score_all()
    organizer.do("POST", f"{cy.team_url}/remove-member", email=cy.email)
    organizer.do("POST", f"{dee.moderation}/disqualify", reason="Copied")
    assert preview(world)["blockers"] == ["The split has not closed yet."]
    organizer.do("PATCH", TEST, closed=True)
    stale = preview(world)["digest"]
    eve.do("POST", f"{url(eve.entry)}/withdraw")

    seen = preview(world, *AWARDS, "Bronze")
    assert [(each["submission_id"], each["rank"], each["why"]) for each in seen["entries"]] == [
        (ann.entry, 1, "latest"),
        (bob.entry, 1, "chosen"),
    ]
    assert {each["team"]: each["reasons"] for each in seen["left_out"]} == {
        "Team Cy": ["The team has no members."],
        "Team Dee": ["A submission is disqualified."],
        "Team Eve": ["A submission was withdrawn after closing."],
        "Team Flo": ["A submission has failed."],
    }
    assert seen["unawarded"] == [
        'Nobody gets "Silver" for rank 2, because the tie at rank 1 skips it.',
        'Nobody gets "Bronze" for rank 3, because too few teams are ranked.',
    ]
    assert "The team has no members." in world.page_for(organizer, MANAGE)
    assert "has changed" in organizer.post(f"{TEST}/finalize", json={"digest": stale}).json()["detail"]
    organizer.do("POST", f"{TEST}/finalize", digest=seen["digest"], awards=AWARDS)
    assert standing(world) == [(1, "ann", "Gold"), (1, "bob", "Gold")]
    organizer.do("POST", f"{dee.moderation}/reinstate", note="The appeal was upheld.")
    assert standing(world)[-1] == (1, "dee", "Gold")


def test_an_empty_split_cannot_be_finalized(world):
    world.organizer.do("PATCH", TEST, closed=True)
    assert "nothing to rank" in world.organizer.post(f"{TEST}/finalize").json()["detail"]
    assert ">Finalize<" not in world.page_for(world.organizer, MANAGE)


def test_finalists_supply_links_after_closing_and_are_verified_with_them(world):
    organizer, code = world.organizer, "https://example.org/code"
    ann, bob = enter(world, "Ann", 0), enter(world, "Bob", 1)
    organizer.do("PATCH", TEST, require_code=True, closed=True)
    assert len(mail(world, "lacks a required link")) == 2
    assert "needs a link to its code" in world.page_for(ann, f"{PAGE}/submit")
    assert bob.patch(url(bob.entry), code_link="javascript:alert(1)").status_code == 422
    bob.do("PATCH", url(bob.entry), code_link=code)
    organizer.do("POST", f"{TEST}/freeze")
    organizer.do("PUT", f"{bob.moderation}/verified")
    assert not world.visitor.board()[1]["is_verified"]
    assert not world.visitor.report(bob.entry)["is_verified"]
    finalize(world)
    assert standing(world) == [(1, "bob", "Gold")]
    assert "lacks a link to its code" in mail(world, "not in the final ranking")[0]
    bob.do("PATCH", url(bob.entry), description="More words")
    assert f"true,,{code}" in world.visitor.get(f"{TEST}/final.csv").text.lower()
    assert "Verified" in world.visitor.get(f"{TEST}/final.tex").text
    assert bob.patch(url(bob.entry), code_link="").status_code == 409
    bob.do("PATCH", url(bob.entry), code_link=f"{code}2")
    assert not world.visitor.board()[1]["is_verified"]


@pytest.mark.parametrize("subject", ["team_url", "moderation"])
def test_a_disqualification_amends_the_ranking_and_the_earlier_one_stays(world, subject):
    organizer, visitor = world.organizer, world.visitor
    ann, _, cy = enter(world, "Ann", 0), enter(world, "Bob", 1), enter(world, "Cy", 2)
    ann.do("PUT", f"{url(ann.entry)}/final")
    ann.submit(method="fallback")
    world.score_all()
    finalize(world)
    organizer.do("PATCH", f"{CHALLENGE}/awards", **{ann.entry: "Gold", cy.entry: "Best paper"})
    first, link = standing(world), visitor.get(f"{TEST}/leaderboard").json()["changed_at"]
    target = getattr(ann, subject)
    assert "public note" in organizer.post(f"{target}/disqualify", json={"reason": "Secret"}).json()["detail"]
    assert "set by hand" in world.page_for(organizer, f"/manage/pvps/amend?entry={ann.entry}")
    assert standing(world) == first

    organizer.do("POST", f"{target}/disqualify", reason="Secret", note="It used <b>test</b> labels.")
    assert standing(world) == [(1, "bob", "Gold"), (2, "cy", "Best paper")]
    assert len(mail(world, "affected by an amendment")) == 3
    assert ann.email not in organizer.get(f"{TEST}/contacts.csv").text
    assert "ann" not in [row["method"] for row in visitor.board()]
    page = visitor.get(PAGE).text
    assert ("&lt;b&gt;test" in page, "Secret" in page) == (True, False)
    [amendment] = visitor.get(f"{TEST}/leaderboard").json()["amendments"]
    for as_of in (link, amendment["earlier_as_of"]):
        rows = visitor.get(f"{TEST}/leaderboard", params={"as_of": as_of}).json()["final"]
        assert [(row["rank"], row["method"], row["award"]) for row in rows] == first
    assert "1,Team Ann,ann" in visitor.get(f"{TEST}/final.csv", params={"as_of": link}).text
    assert "amended since" in visitor.get(PAGE, params={"as_of": link}).text
    assert "Reinstate…" in world.page_for(organizer, MANAGE)

    organizer.do("POST", f"{target}/reinstate", note="The appeal was upheld.")
    assert standing(world) == first
    assert len(visitor.get(f"{TEST}/leaderboard").json()["amendments"]) == 2


def test_an_award_that_is_put_back_follows_the_rank_and_one_that_leaves_is_named(world):
    ann, bob = enter(world, "Ann", 0), enter(world, "Bob", 1)
    finalize(world)
    for award in ("Slip", "Silver"):
        world.organizer.do("PATCH", f"{CHALLENGE}/awards", **{ann.entry: "Jury prize", bob.entry: award})
    page = world.page_for(world.organizer, f"/manage/pvps/amend?entry={ann.entry}")
    assert 'Nobody gets "Jury prize"' in html.unescape(page)
    world.organizer.do("POST", f"{ann.moderation}/disqualify", reason="Copied", note="A copy.")
    assert standing(world) == [(1, "bob", "Gold")]
    assert "if reinstated" in ann.post(f"{url(ann.entry)}/withdraw").json()["detail"]


@pytest.mark.parametrize("closing", ["closed = true", "closes_at = 2020-01-01T00:00:00Z"])
def test_a_benchmark_that_leaves_the_challenge_file_closes(world, tmp_path, set_time, closing):
    set_time(datetime(2019, 1, 1, tzinfo=UTC))
    ann = enter(world, "Ann", 0)
    set_time(datetime(2021, 1, 1, tzinfo=UTC))
    file = write_challenge(tmp_path, f"{CHALLENGE_FILE}open_benchmark = true\n{closing}")
    apply_challenge(world.site, file)
    world.organizer.do("POST", f"{TEST}/finalize")
    ann.submit()
    file.write_text(CHALLENGE_FILE.partition("[splits.test]")[0])
    apply_challenge(world.site, file)
    assert "closed" in ann.upload().json()["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_commands_preview_finalize_verify_and_amend(world, tmp_path, monkeypatch):
    ann, bob = enter(world, "Ann", 0), enter(world, "Bob", 1)
    monkeypatch.setenv("ROADBOARD_DATA_DIR", str(tmp_path / "data"))

    def admin(*arguments):
        done = CliRunner().invoke(app, ["admin", *arguments])
        return " ".join(f"{done.stdout} {done.exception or ''}".split())

    finalizing = "finalize", "pvps/test", "--award", "Gold"
    assert "The split has not closed yet." in admin(*finalizing, "--dry-run")
    world.organizer.do("PATCH", TEST, closed=True)
    seen = admin(*finalizing, "--dry-run")
    assert f"1 Team Ann ann 100.00 {ann.entry} latest Gold" in seen
    assert "has changed" in admin(*finalizing, "--digest", "stale")
    assert final(world) is None
    admin(*finalizing, "--digest", re.search(r"--digest (\w+)", seen)[1])
    first = standing(world)
    assert first == [(1, "ann", "Gold"), (2, "bob", None)]

    for flags in ([], ["--undo"]):
        admin("verify", "pvps", bob.entry, *flags)
        assert world.visitor.report(bob.entry)["is_verified"] == (not flags)

    disqualifying = "disqualify", "pvps", "--team", "Team Ann", "--reason", "Copied"
    assert "Team Bob bob 2 1 Gold" in admin(*disqualifying, "--dry-run")
    assert "needs a public note" in admin(*disqualifying)
    assert standing(world) == first
    admin(*disqualifying, "--note", "A copy.")
    assert standing(world) == [(1, "bob", "Gold")]
    admin("reinstate", "pvps", "--team", "Team Ann", "--note", "No copy.")
    assert standing(world) == first


def test_an_amendment_does_not_give_an_anonymous_finalist_away(world):
    ann = enter(world, "Ann", 1)
    hidden = ann.submit(method="masked", visibility="anonymous")
    world.score_all()
    finalize(world)

    def disqualify(subject, note):
        return world.organizer.post(f"{subject}/disqualify", json={"reason": "Copied", "note": note})

    assert "give it away" in disqualify(ann.team_url, "Cheating").json()["detail"]
    assert disqualify(f"{CHALLENGE}/submissions/{hidden}", "TEAM ANN cheated").status_code == 422
    assert disqualify(f"{CHALLENGE}/submissions/{hidden}", "It cannot stay").is_success
    as_of = world.visitor.get(f"{TEST}/leaderboard").json()["amendments"][0]["earlier_as_of"]
    [row] = world.visitor.get(f"{TEST}/leaderboard", params={"as_of": as_of}).json()["final"]
    assert (row["team"], row["about"], row["is_disqualified"]) == (None, None, True)


def test_a_disqualification_from_an_earlier_release_waits_for_the_organizer(world):
    _, bob, _ = enter(world, "Ann", 0), enter(world, "Bob", 1), enter(world, "Cy", 2)
    finalize(world)
    with world.site.db.write() as session:
        session.scalar(sa.select(Team).where(Team.name == "Team Ann")).disqualified_for = "Copied"
    world.organizer.do("POST", f"{bob.team_url}/disqualify", reason="Copied", note="One team copied.")
    assert standing(world) == [(1, "ann", "Gold"), (2, "cy", "Silver")]
    assert "but is still in it" in world.page_for(world.organizer, MANAGE)


def test_a_running_benchmark_never_touches_the_final_ranking(world):
    organizer = world.organizer
    organizer.do("PATCH", TEST, quota={"total": 1})
    ann = enter(world, "Ann", 2)
    finalize(world)
    before = world.visitor.get(f"{TEST}/final.csv").text
    assert "turn on open_benchmark" in organizer.patch(TEST, closed=False).json()["detail"]
    assert ann.upload(method="ann").status_code == 409
    organizer.do("PATCH", TEST, open_benchmark=True)
    later = ann.submit(method="ann")
    enter(world, "Bob", 1)
    assert ann.upload(method="ann").status_code == 403
    assert ann.request("PUT", f"{url(later)}/final").status_code == 409
    assert [row["method"] for row in world.visitor.board()] == ["ann", "bob"]
    page = world.visitor.get(PAGE).text
    assert page.index("<h2>Running benchmark") < page.index('<h2 id="final">')

    correct_the_metrics(world)
    world.score_all()
    with world.site.db.write() as session:
        current = sa.select(Evaluation).where(Evaluation.submission_id == ann.entry, Evaluation.is_current)
        rescored = session.scalar(current)
        rescored.metrics = dict.fromkeys(rescored.metrics, 0.0)
    ann.do("POST", f"{url(later)}/withdraw")
    assert world.visitor.get(f"{TEST}/final.csv").text == before
    organizer.do("PATCH", TEST, open_benchmark=False)
    assert world.visitor.get(CHALLENGE).json()["splits"][1]["phase"] == "final"


def test_a_failed_rescoring_of_a_benchmark_can_be_retried(world):
    organizer, ann = world.organizer, enter(world, "Ann", 0)
    finalize(world)
    organizer.do("PATCH", TEST, open_benchmark=True)
    correct_the_metrics(world)
    organizer.do("POST", f"{CHALLENGE}/jobs/{world.claim().job_id}/cancel")
    organizer.do("POST", f"{TEST}/rescoring", action="skip-failed")
    old = ann.report(ann.entry)["receipt"]["metric_revision"]
    assert "Retry them" in world.page_for(organizer, MANAGE)
    organizer.do("POST", f"{TEST}/rescoring", action="retry")
    world.score_all()
    assert ann.report(ann.entry)["receipt"]["metric_revision"] == old + 1


def test_the_combined_final_ranking_follows_an_amendment(world):
    organizer = world.organizer
    organizer.do("PATCH", CHALLENGE, combined={"splits": ["validation", "test"]})
    teams = {"ann": enter(world, "Ann", 0), "bob": enter(world, "Bob", 1)}
    for method, team in teams.items():
        team.submit(fresh_entry("validation"), VALIDATION, method=method)
    world.score_all()
    organizer.do("PATCH", VALIDATION, closed=True)
    organizer.do("POST", f"{VALIDATION}/finalize")
    organizer.do("POST", f"{TEST}/freeze")
    weights = {"validation": 1, "test": 3}
    organizer.do("PATCH", CHALLENGE, combined={"splits": weights})
    finalize(world)

    def combined(**query):
        board = world.visitor.get(f"{CHALLENGE}/combined", params=query).json()
        assert board["split_weights"] == weights
        return [(row["rank"], row["method"]) for row in board["entries"]], board["changed_at"]

    first, link = combined()
    organizer.do("POST", f"{teams['ann'].moderation}/disqualify", reason="Copied", note="A copy.")
    assert (first, combined()[0]) == ([(1, "ann"), (2, "bob")], [(1, "bob")])
    assert combined(as_of=link)[0] == first
    assert "The final ranking of test was amended" in world.visitor.get("/challenges/pvps/combined").text
    earlier = world.visitor.get("/challenges/pvps/combined", params={"as_of": link}).text
    assert ("amended since" in earlier, "later disqualified" in earlier) == (True, True)
    assert f"/submissions/{teams['ann'].entry}" not in earlier
