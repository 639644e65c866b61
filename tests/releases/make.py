"""Saves a small site of this release for all later ones to open: `python -m tests.releases.make [NAME]`."""

import json
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

import roadboard
from roadboard_server.accounts.identities import add_identity
from roadboard_server.accounts.providers import Profile
from roadboard_server.accounts.users import get_user
from roadboard_server.jobs.models import GPU_QUEUE, PICTURE_QUEUE
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from tests.support import obstacle, private_part
from tests.support.covers import saved_picture
from tests.support.drives import CLOSE, DRIVES, LEADER, add_drives, drive_entry
from tests.support.panoptic import tar_bytes
from tests.support.toy_roads import prepare_roads
from tests.support.tus import begin, send
from tests.support.world import (
    CHALLENGE,
    CHALLENGE_FILE,
    PASSWORD,
    TEST,
    entry,
    opened_world,
    write_challenge,
)

ROADS, STREETS, LANES = (f"{CHALLENGE}/splits/{name}" for name in ("roads", "streets", "lanes"))
OBSTACLE_SPLITS = "".join(f'[splits.{name}]\ntruth = "{name}"\n' for name in ("roads", "streets", "lanes"))
WORKSHOP_FILE = """
slug = "workshop"
title = "Workshop"
summary = "It has a private part."
contact = "ask@example.org"
cover = "cover.png"

[splits.test]
truth = "workshop"
private = "private.txt"
"""


def packed(truth, path, dtype):
    """Faint noise, and higher scores where the toy obstacles are."""
    rng = np.random.default_rng(0)
    with roadboard.ObstacleWriter(path, roadboard.SubmissionInfo(method=path.name)) as writer:
        for frame in truth.frames:
            scores = rng.integers(0, 4, (frame.height, frame.width)) / 8
            scores[44:60, 28:44] += 0.3
            writer.add(*frame.key, scores.astype(dtype))
    return path.read_bytes()


def fill_workshop(world, folder):
    """A second challenge, with an amended ranking on a private part and an erased member. And a draft."""
    workshop, organizer = "/api/v1/challenges/workshop", world.organizer
    split = f"{workshop}/splits/test"
    obstacle.prepare(private_part.labels_of(), folder / "workshop", window=2)
    (folder / "private.txt").write_text("\n".join(private_part.PRIVATE))
    (folder / "cover.png").write_bytes(saved_picture())
    (folder / "workshop.toml").write_text(WORKSHOP_FILE)
    apply_challenge(world.site, folder / "workshop.toml")
    people, ids = [world.person(name) for name in "cde"], []
    for noise, person in enumerate(people, 1):
        person.do("POST", f"{workshop}/teams", name=f"Team {noise}", accept_rules=True)
        maps = private_part.maps_of(noise / 4, noise / 4)
        file = obstacle.as_zip({key: scores.astype(np.float16) for key, scores in maps.items()})
        ids.append(person.submit(file, split, method=f"Method {noise}"))
    private_part.score_both(world)
    organizer.do("POST", f"{workshop}/announcements", text="The workshop is in room 4.")
    organizer.do("PATCH", split, closed=True)
    organizer.do("POST", f"{split}/finalize", awards=["Winner"])
    organizer.do("POST", f"{workshop}/submissions/{ids[0]}/disqualify", reason="Copied", note="A copy.")
    people[-1].do("POST", "/api/v1/account/deletion", password=PASSWORD)
    with world.site.db.write() as session:
        profile = Profile("https://github.com", "1", (organizer.email,))
        add_identity(session, get_user(session, organizer.email), profile)
    organizer.do("POST", "/api/v1/challenges", slug="draft", title="Draft")
    urls = [f"{workshop}/{tail}" for tail in ("announcements", "pictures", "teams", "audit")]
    urls += [f"{split}/leaderboard", f"{split}/private-part", *(f"/api/v1/submissions/{id_}" for id_ in ids)]
    return [*urls, "/api/v1/account/identities", "/api/v1/challenges/draft"]


def fill(world, folder):
    labels, maps = obstacle.random_split(0)
    obstacle.prepare(labels, folder / "roads")
    streets, lanes = prepare_roads(folder / "streets"), prepare_roads(folder / "lanes", first_clip=200)
    apply_challenge(world.site, write_challenge(folder, CHALLENGE_FILE + OBSTACLE_SPLITS))
    organizer, first, second = world.organizer, world.team("a"), world.team("b")
    add_drives(organizer, labels="public")
    ids = [
        first.submit(drive_entry(LEADER, [2]), DRIVES, uses_video="true"),
        second.submit(drive_entry(CLOSE), DRIVES, visibility="anonymous"),
        first.submit(tar_bytes(obstacle.as_files(maps)), ROADS, method="Maps"),
        first.submit(entry(mistakes=1)),
        second.submit(visibility="private"),
        second.submit(b"junk"),
        first.submit(packed(streets, folder / "Packed", np.float32), STREETS),
        first.submit(packed(streets, folder / "Later", np.float16), STREETS),
        second.submit(packed(lanes, folder / "Final", np.float64), LANES),
    ]
    first.do("PUT", f"/api/v1/submissions/{ids[-3]}/final")
    organizer.do("POST", f"{CHALLENGE}/baselines", split="streets", model="random")
    world.work([GPU_QUEUE])
    world.score_all()
    for job in organizer.do("GET", f"{CHALLENGE}/jobs")["jobs"]:
        if job["subject"]["split"]["name"] in ("streets", "lanes"):  # Their pictures would take megabytes.
            organizer.do("POST", f"{CHALLENGE}/jobs/{job['id']}/cancel")
    world.work([PICTURE_QUEUE])
    for split in (DRIVES, LANES):
        organizer.do("PATCH", split, closed=True)
        organizer.do("POST", f"{split}/finalize", awards=["Winner"])
    organizer.do("POST", f"{ROADS}/freeze")
    of_workshop = fill_workshop(world, folder)
    waiting, upload = first.submit(method="Waiting"), begin(second, len(entry()))
    waiting_maps = second.submit(packed(streets, folder / "Waiting", np.float32), STREETS)
    send(second, upload, 0, entry()[:100])
    urls = [
        CHALLENGE,
        f"{CHALLENGE}/teams",
        f"{CHALLENGE}/audit",
        f"{CHALLENGE}/baselines",
        *of_workshop,
        *(f"/api/v1/submissions/{id_}" for id_ in ids),
    ]
    urls += [f"{split}/leaderboard" for split in (DRIVES, ROADS, STREETS, LANES, TEST)]
    return {
        "made_at": organizer.report(waiting)["submitted_at"],
        "tokens": {"organizer": organizer.token, "uploader": second.token},
        "answers": {url: organizer.do("GET", url) for url in urls},
        "pages": [f"/submissions/{id_}" for id_ in ids],
        "picture": f"/api/v1/submissions/{ids[0]}/pictures/1.png",
        "waiting": waiting,
        "waiting_maps": waiting_maps,
        "upload": upload,
    }


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, mock.patch("roadboard_worker.worker._NAME", "a worker"):
        site = Path(scratch, "site")
        with opened_world(
            Settings(data_dir=site / "data", database_url=None, storage_url=None, broker_url=None)
        ) as world:
            (site / "expected.json").write_text(json.dumps(fill(world, Path(scratch))))
        name = sys.argv[1] if len(sys.argv) > 1 else version("roadboard")
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            archive.add(site, ".", filter=without_owner)
