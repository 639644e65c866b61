"""Labels that were ever hidden on a site become public only when that is said, whatever they are called."""

from dataclasses import replace

import pytest

from roadboard import RoadboardError
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support import obstacle
from tests.support.panoptic import prepare
from tests.support.world import (
    CHALLENGE,
    CHALLENGE_FILE,
    TEST,
    TRUTHS,
    VALIDATION,
    relabelled,
    write_challenge,
    zipped_truth,
)

HEAD = 'slug = "pvps"\ntitle = "Panoptic"\n'
HIDDEN = '[splits.test]\ntruth = "test"\n'
SHARED = 'labels = "public"\nshare_truth = true\n'
RENAMED = [replace(image, context="other", timestamp=7, ids={1: (99, True)}) for image in TRUTHS["test"]]


@pytest.fixture
def apply(world, tmp_path):
    path = write_challenge(tmp_path / "files")
    prepare(RENAMED, path.parent / "renamed")
    prepare([*TRUTHS["validation"], RENAMED[0]], path.parent / "mixed")
    prepare(relabelled(2), path.parent / "corrected")

    def run(text, **options):
        path.write_text(text)
        return apply_challenge(world.site, path, **options)

    return run


SLIPS = {
    "a heading commented out": HEAD + HIDDEN + SHARED,
    "swapped truths": HEAD
    + HIDDEN.replace('"test"', '"validation"')
    + f'[splits.validation]\ntruth = "test"\n{SHARED}',
    "other names and ids": f'{HEAD}{HIDDEN}[splits.validation]\ntruth = "renamed"\n{SHARED}',
    "one frame among others": f'{HEAD}{HIDDEN}[splits.validation]\ntruth = "mixed"\n{SHARED}',
    "a renamed split": f'{HEAD}[splits.open]\ntruth = "test"\n{SHARED}',
    "corrected labels": HEAD + HIDDEN.replace('"test"', '"corrected"') + SHARED,
    "another challenge": f'slug = "b"\ntitle = "B"\n[splits.open]\ntruth = "renamed"\n{SHARED}',
}


@pytest.mark.parametrize("text", SLIPS.values(), ids=SLIPS)
def test_no_slip_in_a_file_reveals_them(world, apply, text):
    before = world.visitor.do("GET", "/api/v1/challenges")
    with pytest.raises(RoadboardError, match=r"pvps/test has had as hidden.*--reveal-labels"):
        apply(text)
    assert world.visitor.do("GET", "/api/v1/challenges") == before
    applied = apply(text, may_reveal=True)
    assert any(split.settings.share_truth for split in applied.challenge.splits)
    apply(text)  # What already holds need not be said again.


def test_they_are_remembered_after_their_split_or_truth_is_gone(apply):
    apply(CHALLENGE_FILE.replace('"test"', '"corrected"'))
    apply(f'{HEAD}[splits.validation]\ntruth = "validation"\nlabels = "public"')
    for truth in ("test", "corrected"):
        with pytest.raises(RoadboardError, match="has had as hidden"):
            apply(f'{HEAD}[splits.open]\ntruth = "{truth}"\n{SHARED}')


def test_a_first_file_cannot_have_them_both_ways(apply, tmp_path):
    labels, _ = obstacle.random_split(3)
    obstacle.prepare(labels, tmp_path / "secret")
    obstacle.prepare({(f"x{a}", f"1{b}"): each for (a, b), each in labels.items()}, tmp_path / "copy")
    head, public = 'slug = "b"\ntitle = "B"\n', f'[splits.val]\ntruth = "../copy"\n{SHARED}'
    with pytest.raises(RoadboardError, match="b/test has had as hidden"):
        apply(f'{head}{public}[splits.test]\ntruth = "../secret"')
    apply(head + public)
    with pytest.raises(
        RoadboardError, match='hidden split "test" has ground truth that the public split b/val shows'
    ):
        apply(f'{head}{public}[splits.test]\ntruth = "../secret"')


def test_blank_frames_are_no_likeness(apply, tmp_path):
    for seed, name in enumerate(("one", "other")):
        labels, _ = obstacle.random_split(seed)
        blank = {("empty", "0"): [[0] * 9] * 9}
        obstacle.prepare({(name + a, b): each for (a, b), each in (labels | blank).items()}, tmp_path / name)
    text = 'slug = "b"\ntitle = "B"\n[splits.test]\ntruth = "../one"\n[splits.val]\ntruth = "../other"\n'
    assert apply(text + SHARED).notes == []


def test_labels_that_were_public_are_hidden_only_with_a_remark_and_need_revealing_again(world, apply):
    assert apply(CHALLENGE_FILE).notes == []
    apply(HEAD + HIDDEN + SHARED, may_reveal=True)
    assert "revealed hidden ground truth" in world.organizer.get(f"{CHALLENGE}/audit").text
    remark = "Some ground truth of test has been public"
    assert remark in apply(HEAD + HIDDEN).notes[0]
    assert remark in world.organizer.do("PATCH", TEST, show_classes=True)["remarks"][0]
    assert remark in world.page_for(world.organizer, "/manage/pvps/splits/test")
    assert "been public" not in world.visitor.get(CHALLENGE).text
    with pytest.raises(RoadboardError, match="--reveal-labels"):
        apply(HEAD + HIDDEN + SHARED)


def test_the_api_reveals_them_only_when_told(world):
    organizer, renamed = world.organizer, zipped_truth(RENAMED)
    assert "reveal_labels" in organizer.patch(TEST, labels="public", share_truth=True).json()["detail"]
    assert organizer.request("PUT", f"{VALIDATION}/truth", content=renamed).status_code == 409
    assert organizer.request("PUT", f"{CHALLENGE}/splits/new/truth", content=renamed).is_success
    assert organizer.patch(f"{CHALLENGE}/splits/new", labels="public").status_code == 409
    assert world.visitor.get(f"{TEST}/truth").status_code == 403
    organizer.do("DELETE", f"{CHALLENGE}/splits/new")
    assert organizer.request("PUT", f"{VALIDATION}/truth?reveal_labels=true", content=renamed).is_success
    organizer.do("PATCH", TEST, labels="public", share_truth=True, reveal_labels=True)
    assert world.visitor.get(f"{TEST}/truth").status_code == 200


@pytest.mark.parametrize(("is_saved", "status"), [(False, 200), (True, 409)])
def test_an_uploaded_split_counts_as_hidden_once_it_is_saved_so(world, apply, tmp_path, is_saved, status):
    organizer, new = world.organizer, f"{CHALLENGE}/splits/new"
    images = [replace(image, context="new") for image in relabelled(1)]
    organizer.request("PUT", f"{new}/truth", content=zipped_truth(images))
    prepare(images, tmp_path / "new")
    with pytest.raises(RoadboardError, match="--reveal-labels"):
        apply(f'{CHALLENGE_FILE}[splits.new]\ntruth = "../new"\n{SHARED}')
    if is_saved:
        organizer.do("PATCH", new, show_classes=True)
    assert organizer.patch(new, labels="public").status_code == status


def test_only_the_host_reveals_the_labels_of_other_organizers(world):
    assert world.organizer
    other, split = world.person("other", is_organizer=True), "/api/v1/challenges/other/splits/a"
    other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    assert other.request("PUT", f"{split}/truth", content=zipped_truth(RENAMED)).json()["remarks"] == []
    refusal = other.patch(split, labels="public", reveal_labels=True)
    assert (refusal.status_code, "pvps" in refusal.text) == (403, False)


def test_a_mistyped_name_gives_no_fresh_slots(world, apply):
    team = world.team("a")
    team.submit()
    text = CHALLENGE_FILE.replace("splits.test", "splits.Test").replace('"pvps"', '"PVPS"')
    applied = apply(text + '[combined]\nsplits = ["Validation", "TEST"]')
    assert (applied.created, [split.name for split in applied.challenge.splits]) == (
        False,
        ["validation", "test"],
    )
    assert list(world.visitor.do("GET", f"{CHALLENGE}/combined")["split_weights"]) == ["validation", "test"]
    assert team.do("GET", "/api/v1/challenges/Pvps/splits/TEST/quota")["remaining"] == 2
    with pytest.raises(RoadboardError, match="are one name"):
        apply(text + HIDDEN)
    for slip in (("splits.test", "splits.tset"), ("pvps", "pvsp")):
        with pytest.raises(RoadboardError, match="a fresh quota"):
            apply(CHALLENGE_FILE.replace(*slip))
    with pytest.raises(RoadboardError, match="looser quota"):
        apply(CHALLENGE_FILE + '[splits.practice]\ntruth = "test"\nno_quota = true')
    assert (
        "shares hidden ground truth with pvps/final"
        in apply(CHALLENGE_FILE + HIDDEN.replace(".test", ".final")).notes[0]
    )
    organizer, truth = world.organizer, zipped_truth(TRUTHS["test"])
    assert organizer.post("/api/v1/challenges", json={"slug": "PVPS", "title": "Again"}).status_code == 409
    assert (
        organizer.request("PUT", f"{CHALLENGE}/splits/Test/truth?new=true", content=truth).status_code == 409
    )


def test_older_names_that_differ_only_in_case_keep_working(world, apply):
    apply(CHALLENGE_FILE + '[splits.second]\ntruth = "corrected"')
    apply('slug = "second"\ntitle = "Second"\n[splits.a]\ntruth = "corrected"')
    with world.site.db.write() as session:
        session.query(Split).filter_by(name="second").update({"name": "Test"})
        session.query(Challenge).filter_by(slug="second").update({"slug": "PVPS"})
    team = world.team("a")
    team.submit(split=f"{CHALLENGE}/splits/Test")
    apply(CHALLENGE_FILE + '[splits.Test]\ntruth = "corrected"')
    assert [team.do("GET", f"{CHALLENGE}/splits/{name}/quota")["remaining"] for name in ("test", "Test")] == [
        3,
        2,
    ]
    assert world.visitor.do("GET", "/api/v1/challenges/PVPS")["title"] == "Second"


def test_whoever_has_them_under_other_names_in_another_challenge_is_not_ranked(world):
    assert world.organizer
    other = world.person("other", is_organizer=True).start_team("Others")
    other.submit()
    world.score_all()
    other.do("POST", "/api/v1/challenges", slug="other", title="Other", state="published")
    assert other.board()[0]["rank"] == 1
    other.request("PUT", "/api/v1/challenges/other/splits/a/truth", content=zipped_truth(RENAMED))
    assert other.board()[0]["rank"] is None
