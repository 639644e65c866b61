import shutil
from dataclasses import replace

import pytest
import sqlalchemy as sa

from roadboard import RoadboardError
from roadboard_server.challenges.models import Split
from roadboard_server.maintenance import sweep
from roadboard_server.organizing.config_sync import apply_challenge
from tests.support.panoptic import prepare
from tests.support.world import CHALLENGE, CHALLENGE_FILE, TEST, TRUTHS, write_challenge, zipped_truth

OTHER_LABELS = [replace(image, pixels=[20000] * 5) for image in TRUTHS["test"]]


@pytest.fixture
def apply(world, tmp_path):
    path = write_challenge(tmp_path / "files")
    prepare(OTHER_LABELS, path.parent / "other")

    def run(text, **options):
        path.write_bytes(text.encode())
        return apply_challenge(world.site, path, **options)

    return run


def test_applying_again_updates_and_loses_nothing(world, apply, tmp_path):
    team = world.team("a")
    team.submit()
    before = world.visitor.get(CHALLENGE).json()
    assert not apply("\ufeff" + CHALLENGE_FILE.replace("\n", "\r\n")).created
    assert world.visitor.get(CHALLENGE).json() == before

    applied = apply('slug="pvps"\ntitle="New"\n[splits.test]\ntruth="test"\nquota={submissions=5, days=1}')
    assert ([split.name for split in applied.challenge.splits], team.slots()) == (["test"], 4)
    shutil.rmtree(tmp_path / "files")
    world.score_all()
    assert len(team.board()) == 1


def test_a_dropped_split_keeps_its_results_and_takes_no_uploads(world, apply):
    team = world.team("a")
    team.submit()
    apply(CHALLENGE_FILE.replace("splits.test", "splits.final").replace('"test"', '"other"'))
    world.score_all()
    assert (len(team.board()), team.upload().status_code) == (1, 409)
    apply(CHALLENGE_FILE)
    team.submit()


def test_a_new_metric_revision_is_taken_up_by_an_unused_split(world, apply):
    with world.site.db.write() as session:
        session.execute(sa.update(Split).values(metric_revision=0))
    sweep(world.site)
    assert {split.metric_revision for split in apply(CHALLENGE_FILE).challenge.splits} == {1}


def test_labels_change_under_submissions_only_when_asked(world, apply):
    apply(CHALLENGE_FILE.replace('"test"', '"other"'))
    world.team("a").submit()
    with pytest.raises(RoadboardError, match='"test" has submissions'):
        apply(CHALLENGE_FILE.replace("Panoptic", "Changed"))
    assert world.visitor.get(CHALLENGE).json()["title"] == "Panoptic"
    apply(CHALLENGE_FILE, may_rescore=True)
    world.score_all()
    assert world.visitor.board()[0]["metrics"]["wstq"] == 1


def test_applying_leaves_alone_what_the_file_never_set(world, apply):
    apply(CHALLENGE_FILE + "show_classes = true\ngrace_minutes = 5")
    world.organizer.do("PATCH", TEST, closes_at="2030-01-01T00:00:00-12:00", grace_minutes=9)
    assert world.organizer.request(
        "PUT", f"{CHALLENGE}/splits/extra/truth", content=zipped_truth(OTHER_LABELS)
    ).is_success
    world.organizer.request("PUT", f"{TEST}/truth", content=zipped_truth(OTHER_LABELS))
    assert "keeps the ground truth" in apply(CHALLENGE_FILE + "grace_minutes = 5").notes[0]
    _, test, extra = world.visitor.get(CHALLENGE).json()["splits"]
    assert (test["closes_at"], test["grace_minutes"], test["show_classes"]) == (
        "2030-01-01T12:00:00Z",
        5,
        False,
    )
    assert (extra["name"], extra["phase"], extra["labels"]) == ("extra", "closed", "hidden")


def test_who_organizes_a_challenge_from_a_file(world, apply):
    first, second = world.organizer, world.person("second", is_organizer=True)
    assert (apply(CHALLENGE_FILE).organizers, second.get(f"{CHALLENGE}/teams").status_code) == (
        [first.email],
        403,
    )
    assert apply('organizers = ["Second@example.org "]\n' + CHALLENGE_FILE).organizers == [second.email]
    assert first.get(f"{CHALLENGE}/teams").status_code == 403


def test_a_public_split_shares_no_frame_with_a_hidden_one(world, apply):
    public = '[splits.open]\nlabels="public"\ntruth="{}"'
    for text in (CHALLENGE_FILE + public.format("other"), 'slug="b"\ntitle="B"\n' + public.format("test")):
        with pytest.raises(RoadboardError, match=r"hidden split pvps/test share (5 )?frames"):
            apply(text)
    assert apply('slug="b"\ntitle="B"\n' + public.format("other")).created


def test_mistakes_are_named(apply):
    mistakes = {
        ('labels = "public"', 'lables = "public"'): "splits.validation.lables: there is no such key",
        ('"public"', '"open"'): "splits.validation.labels: it must be",
        ('"pvps"', '"a/b"'): "slug: it is part of web addresses",
        ("splits.test", 'splits."my test"'): "splits.my test: it is part of web addresses",
        ('title = "Panoptic"', ""): "title: this key is required",
        ('"Panoptic"', "Panoptic"): "line 2",
        ('"test"', '"test"\ncloses_at = 2030-01-01T00:00:00'): "closes_at: give a date, a time and a zone",
        ('"test"', '"test"\ncloses_at = 2030-01-01'): "closes_at: give a date, a time and a zone",
        ('"test"', '"test"\nmax_upload_size = 5'): "max_upload_size: give it with a unit",
        ('"test"', '"test"\nmax_upload_size = "5 TB"'): "host allows up to 20 GiB",
        ('"test"', '"test"\nshare_truth = true'): "only public ground truth",
        ('"pvps"', '"pvps"\norganizers = ["who@example.org"]'): "who@example.org has no account",
        ('"test"', '"nowhere"'): "nowhere is not a prepared truth",
        ('"test"', r'"prepared\test"'): "splits.test.truth: TOML reads a backslash as an escape",
        ('"test"', '"test"\nquota = {submissions = 0}'): "splits.test.quota.submissions",
    }
    for change, complaint in mistakes.items():
        with pytest.raises(RoadboardError, match=complaint):
            apply(CHALLENGE_FILE.replace(*change))


def test_a_video_may_be_cut_into_stretches_but_not_into_alternating_frames(apply, tmp_path):
    def cut(is_public):
        for side in (True, False):
            times = [time for time in range(20) if is_public(time) == side]
            images = [replace(image, context="one", timestamp=t) for t in times for image in OTHER_LABELS]
            prepare(images, tmp_path / f"{side}")
        return apply(
            'slug="b"\ntitle="B"\n[splits.a]\nlabels="public"\ntruth="../True"\n[splits.b]\ntruth="../False"'
        )

    for is_public in (lambda time: time % 2 == 0, lambda time: time % 7 == 3):
        with pytest.raises(RoadboardError, match='frames of "one" alternate'):
            cut(is_public)
    assert cut(lambda time: time // 5 % 2 == 0).created  # As Waymo's sequences of five frames.
