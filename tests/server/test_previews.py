"""What previews say, and that they change nothing."""

from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from roadboard_server.challenges.watching import watched_by
from roadboard_server.database import Base
from roadboard_server.http.previews import WithPreview
from roadboard_server.previews.trials import NotDone, Trial
from roadboard_server.times import utc_now
from tests.support.private_part import NAMES, apply, file_of, labels_of, score_both
from tests.support.services import free_port
from tests.support.world import (
    CHALLENGE,
    TEST,
    TRUTHS,
    VALIDATION,
    fresh_entry,
    relabelled,
    url,
    zipped_truth,
)

OTHER_FRAMES = [replace(image, context="elsewhere") for image in TRUTHS["test"]]
CANNOT_CHANGE_A_BOARD = {
    *(
        f"POST /{page}"
        for page in ("sign-in", "sign-up", "sign-out", "forgot-password", "set-password/{secret}")
    ),
    *(f"POST /api/v1/{name}" for name in ("accounts", "password-resets", "passwords", "tokens")),
    *(f"{method} /api/v1/challenges/{{slug}}/pictures/{{name}}" for method in ("PUT", "DELETE")),
    *(f"POST /api/v1/logins{end}" for end in ("", "/approve", "/token")),
    "DELETE /api/v1/account/identities/{identity_id}",
    "POST /account/link",
    "PATCH /api/v1/account",
    *(f"POST /api/v1/account/{end}" for end in ("address", "address/confirm", "deletion")),
    "DELETE /api/v1/account/address",
    *(f"POST /api/v1/challenges/{{slug}}/address-changes/{end}" for end in ("approve", "reject")),
    "POST /api/v1/account/password",
    "POST /api/v1/account/tokens",
    "DELETE /api/v1/account/tokens/{token_id}",
}
UPLOADS = {
    *(
        f"POST /api/v1/challenges/{{slug}}/splits/{{split}}/{end}"
        for end in ("submissions", "uploads", "preview")
    ),
    *(f"{method} /api/v1/uploads/{{upload_id}}" for method in ("PATCH", "DELETE")),
    "POST /api/v1/uploads/{upload_id}/amend",
}
"""Their preview is a route of its own, which needs no file."""


def preview(person, method, path, /, content=None, **body):
    response = person.request(method, path, params={"dry_run": True}, json=body or None, content=content)
    assert response.status_code == 200, response.text
    return response.json()


def told(found):
    """The ids by kind, of what needs a question."""
    return {each["kind"]: each["submissions"] for each in found["consequences"] if not each["is_plain"]}


def words(found):
    return " ".join(each["text"] for each in found["consequences"])


def scored(world, team, *methods, **options):
    ids = [team.submit(method=method, **options) for method in methods]
    world.score_all()
    return ids


def everything(world):
    with world.site.db.read() as session:
        tables = {name: session.execute(sa.select(each)).all() for name, each in Base.metadata.tables.items()}
    return tables, sorted(blob.key for blob in world.site.blobs.listing())


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_route_that_can_change_a_board_has_a_preview(world):
    without = {
        f"{method} {route.path}"
        for route in iter_route_contexts(world.client.app.routes)
        for method in set(route.methods or ()) - {"GET", "HEAD", "OPTIONS"}
        if not isinstance(route.original_route, WithPreview)
    }
    assert without == CANNOT_CHANGE_A_BOARD | UPLOADS
    team = world.team("a")
    assert team.upload(method="M", dry_run=True).status_code == 422
    assert team.post("/api/v1/account/tokens?dry_run=true", json={}).status_code == 422
    assert team.slots() == 3


def test_a_team_is_told_what_else_its_edit_does(world):
    team = world.team("a")
    old, new, other = scored(world, team, "M", "M", "N")
    assert told(preview(team, "PATCH", url(other), method="M")) == {"replaced": [new]}
    assert told(preview(team, "PATCH", url(new), method="N")) == {"replaced": [new], "returns": [old]}
    masked = preview(team, "PATCH", url(new), visibility="anonymous")
    assert (told(masked), 'under the name "Team a"' in words(masked)) == ({"returns": [old]}, True)
    assert told(preview(team, "POST", f"{url(other)}/withdraw")) == {"final": [new]}
    assert told(preview(team, "POST", f"{CHALLENGE}/team/leave")) == {"team": [], "no-final": [other]}
    assert told(preview(team, "PUT", f"{CHALLENGE}/team/allow-organizers")) == {"team": []}
    for plain in (
        preview(team, "PATCH", url(other), method="O", description="New"),
        preview(team, "PUT", f"{url(old)}/final"),
        preview(team, "POST", f"{CHALLENGE}/team/rename", name="Owls"),
    ):
        assert (plain["digest"], bool(plain["consequences"])) == ("none", True)
    upload = team.do("POST", f"{VALIDATION}/preview", details={"method": "M"})
    assert upload["consequences"] == []
    world.organizer.do("PATCH", TEST, no_quota=True)
    assert told(team.do("POST", f"{TEST}/preview", details={"method": "M"})) == {
        "replaced": [new],
        "final": [],
    }
    world.organizer.do("PATCH", TEST, closed=True)
    assert told(preview(team, "PATCH", url(other), visibility="private")) == {"no-final": [other]}


def test_renaming_a_waiting_submission_tells_which_row_it_will_replace(world):
    team = world.team("a")
    [old] = scored(world, team, "M")
    scored(world, world.team("b"), "O")
    waiting = team.submit(method="N")
    assert told(preview(team, "PATCH", url(waiting), method="M")) == {"replaced": [old]}
    assert told(preview(team, "PATCH", url(waiting), method="M", visibility="anonymous")) == {}
    assert told(preview(team, "PATCH", url(waiting), method="O")) == {}
    team.do("PATCH", url(waiting), method="M")
    world.score_all()
    assert old not in [row["submission_id"] for row in team.board()]


def test_a_new_link_tells_that_the_mark_goes(world):
    [entry] = scored(world, team := world.team("a"), "M")
    assert told(preview(team, "PATCH", url(entry), code_link="https://example.org")) == {}
    world.organizer.do("PUT", f"{CHALLENGE}/submissions/{entry}/verified")
    assert told(preview(team, "PATCH", url(entry), code_link="https://example.org")) == {
        "unverified": [entry]
    }


def test_a_team_learns_nothing_of_others_or_from_behind_a_freeze(world):
    team, rival = world.team("a"), world.team("b")
    team.submit(fresh_entry(mistakes=1), method="M")
    new = team.submit(fresh_entry(mistakes=2), method="M")
    world.score_all()
    world.organizer.do("POST", f"{TEST}/freeze")

    def previews():
        return [
            preview(team, "POST", f"{url(new)}/withdraw"),
            preview(team, "POST", f"{CHALLENGE}/team/leave"),
            team.do("POST", f"{TEST}/preview", details={"method": "M"}),
        ]

    before = previews()
    assert "Once the freeze ends" in words(before[0])
    scored(world, rival, "Best")
    scored(world, rival, "Secret", visibility="private")
    world.organizer.do("PATCH", TEST, list_by="best")
    assert previews() == before
    assert rival.post(f"{url(new)}/withdraw?dry_run=true").status_code == 403


def test_all_risky_settings_of_one_save_are_told_together(world):
    [entry], organizer = scored(world, world.team("a"), "M"), world.organizer
    past, future = ((utc_now() + timedelta(days=days)).isoformat() for days in (-1, 1))
    found = preview(
        organizer, "PATCH", TEST, closes_at=past, keep_files_days=1, labels="public", reveal_labels=True
    )
    assert told(found) == {
        "schedule": [],
        "files": [],
        "ground-truth": [],
        "leaves": [entry],
        "no-final": [entry],
    }
    assert told(preview(organizer, "PATCH", TEST, opens_at=future)) == {"schedule": []}
    assert told(preview(organizer, "PATCH", TEST, closed=True, show_classes=True)) == {}
    assert told(preview(organizer, "PATCH", TEST, require_code=True)) == {"final-ranking": [entry]}
    assert told(preview(organizer, "DELETE", VALIDATION)) == {"split": []}
    organizer.do("PATCH", TEST, keep_files_days=9)
    assert told(preview(organizer, "PATCH", TEST, keep_files_days=10)) == {}
    assert "minor edit" in words(preview(organizer, "PATCH", CHALLENGE, rules="Be, fair"))
    assert told(preview(organizer, "PATCH", CHALLENGE, rules="Be, fair", minor_edit=True)) == {}


def test_a_reveal_tells_what_the_public_will_see(world):
    team = world.team("a")
    [old] = scored(world, team, "M")
    world.organizer.do("POST", f"{TEST}/freeze")
    [new] = scored(world, team, "M")
    found = preview(world.organizer, "POST", f"{TEST}/reveal")
    assert told(found) == {"freeze": [], "replaced": [old], "appears": [new]}


def test_what_is_confirmed_is_what_was_shown(world):
    team = world.team("a")
    _, new = scored(world, team, "M", "M")
    withdraw = f"{url(new)}/withdraw"
    shown = preview(team, "POST", withdraw)
    assert team.post(withdraw, params={"confirm": "none"}).json()["preview"] == shown
    scored(world, team, "N")
    refusal = team.post(withdraw, params={"confirm": shown["digest"]})
    assert (refusal.status_code, team.report(new)["withdrawn"]) == (409, False)
    assert team.post(withdraw, params={"confirm": refusal.json()["preview"]["digest"]}).json()["withdrawn"]


def test_ground_truth_that_unranks_everything_needs_confirming(world):
    ids, organizer = scored(world, world.team("a"), "M", "N"), world.organizer
    more = [*TRUTHS["test"], OTHER_FRAMES[0]]
    for images in (OTHER_FRAMES, more):
        refusal = organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(images))
        assert (refusal.status_code, told(refusal.json()["preview"])["unfit"]) == (409, ids)
    for images in (relabelled(1), TRUTHS["test"][:2]):
        assert told(preview(organizer, "PUT", f"{TEST}/truth", zipped_truth(images))) == {"rescoring": ids}
    for images, ranks in ((OTHER_FRAMES, [None, None]), (TRUTHS["test"], [1, 1])):
        assert organizer.request("PUT", f"{TEST}/truth?confirm=all", content=zipped_truth(images)).is_success
        world.score_all()
        assert [row["rank"] for row in world.visitor.board()] == ranks
    # Its scorings are known by now, so the leaderboard would switch at once.
    assert organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(OTHER_FRAMES)).status_code == 409


def test_the_forecast_holds_with_a_private_part(world, tmp_path):
    apply(world, tmp_path)
    entry = world.team("a").submit(file_of(0.3, 1), method="M")
    score_both(world)
    before = everything(world)
    for labels, kinds in (
        (labels_of(width=14), {"rescoring": False}),
        (labels_of([*NAMES, "drive6"]), {"rescoring": False, "unfit": True}),
    ):
        with watched_by(Trial(None, is_dry_run=True)), pytest.raises(NotDone) as stop:
            apply(world, tmp_path, labels=labels, may_rescore=True)
        found = stop.value.preview.consequences
        assert {each.kind: each.is_loss for each in found if each.submissions == [entry]} == kinds
    assert everything(world) == before


def test_a_dry_run_leaves_nothing_behind(make_world, monkeypatch):
    world = make_world(
        smtp_url=f"smtp://127.0.0.1:{free_port()}",
        mail_from="site@example.org",
        public_url="http://testserver",
    )
    team, organizer = world.team("a"), world.organizer
    [entry] = scored(world, team, "M")
    waiting, woken = team.submit(method="N"), []
    monkeypatch.setattr(world.site.broker, "wake", woken.append)
    before, board = everything(world), world.visitor.board()
    assert "mail goes to 1 team" in words(
        preview(organizer, "PUT", f"{TEST}/truth", zipped_truth(relabelled(1)))
    )
    assert "Mail goes to 1 team" in words(
        preview(organizer, "POST", f"{team.team_url}/disqualify", reason="No")
    )
    refused = organizer.request(
        "PUT", f"{TEST}/truth?new=true&dry_run=true", content=zipped_truth(OTHER_FRAMES)
    )
    assert refused.status_code == 409
    preview(team, "POST", f"{url(waiting)}/cancel")
    preview(team, "PATCH", url(entry), method="Never")
    assert (everything(world), woken, team.board()[0]["method"]) == (before, [], "M")
    assert world.visitor.board() == board
    team.do("PATCH", url(entry), method="Real")  # On SQLite, its listing has the id that "Never" had.
    assert team.board()[0]["method"] == "Real"


def test_finalizing_tells_who_is_left_out_and_which_award_is_skipped(world):
    teams = [world.team(name) for name in "abc"]
    for team in teams:
        scored(world, team, "M")
    teams[2].do("POST", f"{CHALLENGE}/team/leave")
    world.organizer.do("PATCH", TEST, closed=True)
    found = words(preview(world.organizer, "POST", f"{TEST}/finalize", awards=["Gold", "Silver"]))
    assert 'leaves out 1 team: "Team c" (The team has no members.)' in found
    assert 'Nobody gets "Silver"' in found


def test_an_amendment_tells_who_gets_the_award(world):
    winner, second, organizer = world.team("a"), world.team("b"), world.organizer
    ids = [team.submit(fresh_entry(mistakes=n), method="M") for n, team in enumerate((winner, second))]
    world.score_all()
    organizer.do("PATCH", TEST, closed=True)
    assert told(preview(organizer, "POST", f"{TEST}/finalize")) == {"final-ranking": ids}
    organizer.do("POST", f"{TEST}/finalize", awards=["Gold"])
    found = words(preview(organizer, "POST", f"{winner.team_url}/disqualify", reason="No", note="Cheated"))
    assert '"Team b" has rank 1 and the award "Gold"' in found
    assert '"Team a" drops out and loses its award' in found
