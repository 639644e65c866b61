"""Who sees the camera images in a submission's pictures."""

import io
import tarfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy as sa
from PIL import Image

from roadboard.tracks.obstacle.track import ObstacleTrack
from roadboard.util.parallel import no_progress
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import PICTURE_QUEUE
from roadboard_server.submissions.models import StoredGallery
from roadboard_worker.jobs import draw_child
from roadboard_worker.jobs.draw import draw
from tests.support import obstacle, photographed
from tests.support.panoptic import zip_bytes
from tests.support.photographed import greens, photo
from tests.support.world import CHALLENGE, url

SPLIT = f"{CHALLENGE}/splits/roads"
NAMES = [f"{number}.{suffix}" for number in range(1, 13) for suffix in ("png", "webp")]


def upload_truth(world, folder, image):
    files = {path.name: path.read_bytes() for path in photographed.prepare(folder, image).path.iterdir()}
    assert world.organizer.request("PUT", f"{SPLIT}/truth", content=zip_bytes(files)).is_success


def claim(world):
    with world.site.db.write() as session:
        return leases.claim_next(session, PICTURE_QUEUE, "a test", 60)


def draw_next(world, meanwhile=lambda: None):
    def in_process(request, _):
        meanwhile()
        return draw_child.handle(request, Path(folder), no_progress)

    with TemporaryDirectory() as folder:
        draw(world.site, claim(world), Path(folder), in_process)


@pytest.fixture
def submit(world, tmp_path):
    def run(image):
        upload_truth(world, tmp_path / "truth", image)
        world.organizer.do("PATCH", SPLIT, closed=False, labels="public", reveal_labels=True)
        team = world.team("a")
        submission = team.submit(obstacle.as_zip(photographed.maps()), SPLIT, method="M")
        world.score_all()
        return team, submission

    return run


def pictures(person, submission):
    """All that the route gives, whether or not the submission lists it."""
    answers = [person.get(f"{url(submission)}/pictures/{name}") for name in NAMES]
    assert {"private, no-cache", "no-store"} >= {each.headers["Cache-Control"] for each in answers}
    found = [each for each in answers if each.is_success]
    for each in found:
        assert each.headers["Content-Type"] == Image.open(io.BytesIO(each.content)).get_format_mimetype()
    return [each.content for each in found]


def green_for(person, submission):
    return max(map(greens, pictures(person, submission)))


def test_only_organizers_see_them_until_they_allow_more(world, submit):
    team, submission = submit(photo())
    draw_next(world)
    others = world.visitor, team, world.team("b"), world.person("stranger", is_organizer=True)
    plain, over = pictures(world.visitor, submission), pictures(world.organizer, submission)
    assert (len(plain), len(over), set(plain) & set(over), max(map(greens, over))) == (11, 11, set(), 200)
    assert "Only organizers see the camera" in world.page_for(world.organizer, f"/submissions/{submission}")
    for is_allowed in (False, True, False):
        world.organizer.do("PATCH", SPLIT, show_images=is_allowed)
        for person in others:
            assert pictures(person, submission) == (over if is_allowed else plain)
            assert person.report(submission)["pictures"]["has_images"] == is_allowed
        assert claim(world) is None

    for path in (f"{url(submission)}/pictures/{name}" for name in NAMES):
        if (seen := world.organizer.get(path)).is_success:
            answer = world.visitor.get(path, headers={"If-None-Match": seen.headers["ETag"]})
            assert answer.status_code == 404 or answer.content in plain
    with world.site.db.read() as session:
        images_hash = session.scalars(sa.select(StoredGallery)).one().evaluation.submission.split.images_hash
    for name in (f"{images_hash}/1.webp", f"{images_hash}%2F1.webp"):
        assert world.visitor.get(f"{url(submission)}/pictures/{name}").status_code == 404


@pytest.mark.parametrize(("can_redraw", "readings"), [(True, 1), (False, 2)])
def test_a_file_is_read_twice_only_if_its_track_cannot_redraw(
    world, submit, monkeypatch, can_redraw, readings
):
    galleries, original = [], ObstacleTrack.illustrate

    def illustrate(*arguments):
        galleries.append(original(*arguments))
        return galleries[-1] if can_redraw else replace(galleries[-1], without_images=None)

    monkeypatch.setattr(ObstacleTrack, "illustrate", illustrate)
    team, submission = submit(photo())
    draw_next(world)
    assert (green_for(team, submission), green_for(world.organizer, submission)) == (0, 200)
    assert len(galleries) == readings


def test_the_setting_opens_neither_a_hidden_split_nor_the_download(world, submit):
    team, submission = submit(photo())
    draw_next(world)
    world.organizer.do("PATCH", SPLIT, show_images=True, share_truth=True)
    with tarfile.open(fileobj=io.BytesIO(team.get(f"{SPLIT}/truth").content)) as archive:
        assert {Path(name).name for name in archive.getnames()} == {"truth.json", "labels.bin"}
    world.organizer.do("PATCH", SPLIT, labels="hidden", share_truth=False)
    assert (pictures(team, submission), pictures(world.visitor, submission)) == ([], [])
    assert green_for(world.organizer, submission) == 200


def test_images_that_come_later_appear_and_replaced_ones_go_at_once(world, submit, tmp_path):
    team, submission = submit(None)
    draw_next(world)
    plain = pictures(team, submission)
    for green in (200, 100):
        upload_truth(world, tmp_path / "truth", photo(green))
        assert pictures(world.organizer, submission) == plain
        draw_next(world)
        assert (green_for(world.organizer, submission), pictures(team, submission)) == (green, plain)
    assert len(list(world.site.blobs.path("pictures").iterdir())) == 1


def test_images_that_come_during_the_drawing_appear(world, submit, tmp_path):
    _, submission = submit(None)
    draw_next(world, lambda: upload_truth(world, tmp_path / "truth", photo()))
    draw_next(world)
    assert green_for(world.organizer, submission) == 200


@pytest.mark.slow
def test_a_gallery_of_the_release_shows_and_gets_images_on_request(world, submit):
    team, submission = submit(photo())
    draw_next(world)
    picture = {"name": "1.png", "label": "Truth", "description": "Truth of it", "width": 9, "height": 6}
    figure = {"caption": "An old caption", "rows": [[picture]]}
    with world.site.db.write() as session:
        gallery = session.scalars(sa.select(StoredGallery)).one()
        gallery.exhibits = [{"title": "Worst frames", "note": "", "legend": {}, "figures": [figure]}]
    assert "An old caption" in world.page_for(world.organizer, f"/submissions/{submission}")
    assert green_for(world.organizer, submission) == 0
    world.organizer.do("PATCH", SPLIT, show_images=True)
    world.work([PICTURE_QUEUE])
    assert green_for(team, submission) == 200
