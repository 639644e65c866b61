"""A small challenge, and people who use it through the API."""

import io
import itertools
import threading
import zipfile
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from roadboard.util.parallel import no_progress
from roadboard_server.accounts.models import TokenKind
from roadboard_server.accounts.passwords import hash_password
from roadboard_server.accounts.tokens import issue_token
from roadboard_server.accounts.users import add_user
from roadboard_server.jobs import leases
from roadboard_server.jobs.models import SCORING_QUEUE
from roadboard_server.organizing.accounts import let_create_challenges
from roadboard_server.startup import open_site
from roadboard_web.app import create_app
from roadboard_worker.jobs import score_child
from roadboard_worker.jobs.score import score
from roadboard_worker.process.messages import encode
from roadboard_worker.process.runner import decode
from roadboard_worker.worker import work_through
from tests.support.panoptic import Image, message, prepare, shard, write

PASSWORD = "correct horse battery"
CHALLENGE = "/api/v1/challenges/pvps"
TEST, VALIDATION = f"{CHALLENGE}/splits/test", f"{CHALLENGE}/splits/validation"
CHALLENGE_FILE = """\
slug = "pvps"
title = "Panoptic"
description = "A *small* challenge"
rules = "Be fair"

[splits.validation]
truth = "validation"
labels = "public"

[splits.test]
truth = "test"
"""
_BACKGROUNDS = {"validation": 25000, "test": 20000}
_file_numbers = itertools.count()


def _pixels(split, mistakes=0):
    return [_BACKGROUNDS[split]] * mistakes + [2001] * (4 - mistakes) + [_BACKGROUNDS[split]]


TRUTHS = {
    split: [Image(_pixels(split), {1: (1, True)}, f"{split}-context", camera=n) for n in range(1, 6)]
    for split in _BACKGROUNDS
}


def write_challenge(folder, text=CHALLENGE_FILE):
    for split, images in TRUTHS.items():
        prepare(images, folder / split)
    (folder / "challenge.toml").write_text(text)
    return folder / "challenge.toml"


def entry(split="test", mistakes=0, **header):
    """A valid file; more mistakes score lower."""
    return shard([replace(image, pixels=_pixels(split, mistakes)) for image in TRUTHS[split]], **header)


def fresh_entry(split="test", mistakes=0, **header):
    """The same with a field that readers skip, so that no two are one file."""
    return entry(split, mistakes, **header) + message((1000, f"{next(_file_numbers):08}"))


def zipped_truth(images):
    archive = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(archive, "w") as zipped:
        prepare(images, Path(folder, "truth"))
        for path in Path(folder, "truth").iterdir():
            zipped.write(path, f"my labels/{path.name}")
    return archive.getvalue()


def relabelled(mistakes):
    """Test labels for which `entry(mistakes=mistakes)` is perfect."""
    return [replace(image, pixels=_pixels("test", mistakes)) for image in TRUTHS["test"]]


def url(submission):
    return f"/api/v1/submissions/{submission}"


def final(world):
    entries = world.visitor.get(f"{TEST}/leaderboard").json()["final"]
    return entries and [(row["rank"], row["team"], row["method"], row["award"]) for row in entries]


@dataclass
class Person:
    client: object
    email: str | None = None
    token: str | None = None

    def request(self, method, url, /, headers=None, **options):
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.client.request(method, url, headers=own | (headers or {}), **options)

    def get(self, url, **options):
        return self.request("GET", url, **options)

    def post(self, url, **options):
        return self.request("POST", url, **options)

    def patch(self, url, **changes):
        return self.request("PATCH", url, json=changes)

    def do(self, method, url, /, **body):
        """The answer of a request that must succeed."""
        response = self.request(method, url, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    @property
    def team_url(self):
        return f"{CHALLENGE}/teams/{self.do('GET', f'{CHALLENGE}/team')['id']}"

    def start_team(self, name):
        assert self.post(f"{CHALLENGE}/teams", json={"name": name, "accept_rules": True}).status_code == 201
        return self

    def join(self, member):
        code = member.post(f"{CHALLENGE}/invitations").json()["invitation"]
        assert (
            self.post(f"{CHALLENGE}/members", json={"invitation": code, "accept_rules": True}).status_code
            == 201
        )
        return self

    def upload(self, data=None, split=TEST, **params):
        return self.post(
            f"{split}/submissions", content=fresh_entry() if data is None else data, params=params
        )

    def submit(self, data=None, split=TEST, **params):
        response = self.upload(data, split, **params)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def report(self, submission_id):
        return self.get(f"/api/v1/submissions/{submission_id}").json()

    def slots(self):
        return self.get(f"{TEST}/quota").json()["remaining"]

    def board(self, split=TEST):
        return self.get(f"{split}/leaderboard").json()["entries"]


class World:
    """A site in this process. Nothing is scored until a test says so."""

    def __init__(self, site, client):
        self.site = site
        self.client = client
        self.visitor = Person(client)

    def person(self, name, is_organizer=False):
        with self.site.db.write() as session:
            user = add_user(session, f"{name}@example.org", hash_password(PASSWORD))
            if is_organizer:
                let_create_challenges(self.site, session, user)
            return Person(self.client, user.email, issue_token(session, user, TokenKind.API))

    @cached_property
    def organizer(self):
        return self.person("organizer", is_organizer=True)

    def team(self, name):
        return self.person(name).start_team(f"Team {name}")

    def page_for(self, person, url):
        self.client.post("/sign-in", data={"email": person.email, "password": PASSWORD})
        page = self.client.get(url)
        self.client.cookies.clear()
        assert page.status_code == 200
        return page.text

    def work(self, queues=(SCORING_QUEUE,)):
        """What a worker does, child processes and all."""
        work_through(self.site, queues, threading.Event())

    def claim(self, lease_seconds=60):
        with self.site.db.write() as session:
            return leases.claim_next(session, SCORING_QUEUE, "a test", lease_seconds)

    def finish(self, claim, data=None):
        """The worker's scoring job, in this process to spare a child's start-up. `data` replaces the file."""

        def in_process(request, *kinds):
            if data:
                request = replace(request, submission=write(Path(folder, "file"), data))
            return decode(encode(score_child.handle(request, Path(folder), no_progress)), kinds)

        with TemporaryDirectory() as folder:
            score(self.site, claim, Path(folder), in_process)

    def score_all(self):
        while claim := self.claim():
            self.finish(claim)

    def stored_files(self):
        """Blobs other than the truth."""
        folders = ("staging", "uploads", "submissions", "statistics")
        return [
            f"{folder}/{path.name}" for folder in folders for path in self.site.blobs.path(folder).glob("*")
        ]


@contextmanager
def opened_world(settings):
    with closing(open_site(settings)) as site, TestClient(create_app(site), follow_redirects=False) as client:
        yield World(site, client)
