"""A site of real processes."""

import os
import re
import subprocess
from contextlib import closing, contextmanager, suppress
from unittest import mock

import httpx
import psutil

from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from roadboard_server.startup import open_site
from tests.support.command import COMMAND, run
from tests.support.services import wait_until
from tests.support.world import Person, World

PATIENCE = 120
"""The seconds that a job may take."""

_PAUSE_IN_CHILD = """
import resource, time

def set_limit(kind, limits, really=resource.setrlimit):
    time.sleep(kind == resource.RLIMIT_DATA)
    really(kind, limits)

resource.setrlimit = set_limit
"""


class Installation:
    """Real processes that share one set of settings."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.data_dir = folder / "data dir #1?"
        settings = {"processes": 1} | settings  # Each further one takes seconds to start.
        variables = {f"ROADBOARD_{name.upper()}": str(value) for name, value in settings.items()}
        self.env = os.environ | {"ROADBOARD_DATA_DIR": str(self.data_dir)} | variables
        self.client = httpx.Client(timeout=60, follow_redirects=False, trust_env=False)
        self.visitor = Person(self.client)
        self.logs, self.prints_logs = {}, True
        self.launcher = []

    def admin(self, *arguments):
        done = run("admin", *arguments, env=self.env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    @contextmanager
    def world(self):
        """The site in this process, which spares a command's start-up."""
        with mock.patch.dict(os.environ, self.env), closing(open_site(Settings())) as site:
            yield World(site, self.client)

    def person(self, email, is_organizer=False):
        with self.world() as world:
            return world.person(email.removesuffix("@example.org"), is_organizer)

    def apply(self, challenge_file):
        with self.world() as world:
            apply_challenge(world.site, challenge_file)

    def limit_open_files(self, soft, hard):
        """For the processes that are started from now on."""
        self.launcher = ["sh", "-c", f'ulimit -Sn {soft} && ulimit -Hn {hard} && exec "$@"', "sh"]

    def slow_down_jobs(self):
        """In the workers that start from now on, each child pauses for long enough to be caught."""
        (hooks := self.folder / "hooks").mkdir()
        (hooks / "sitecustomize.py").write_text(_PAUSE_IN_CHILD)
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(hooks), self.env.get("PYTHONPATH")]))

    def start(self, *arguments, until, **variables):
        """The process, and the match of `until` in its output."""
        log = self.folder / f"{arguments[0]}-{len(self.logs)}.log"
        with log.open("wb") as out:
            process = subprocess.Popen(
                [*self.launcher, COMMAND, *arguments], env=self.env | variables, stdout=out, stderr=out
            )
        self.logs[process] = log
        match = wait_until(lambda: re.search(until, log.read_text()) or process.poll() is not None, 180)
        assert process.poll() is None, log.read_text()
        return process, match

    def serve(self, *options):
        """On the same port, if it has served before."""
        process, match = self.start(
            "serve", "--port", str(self.client.base_url.port or 0), *options, until=r"(http://\S+),"
        )
        self.client.base_url = match[1]
        assert self.client.get("/healthz").status_code == 200
        return process

    def worker(self, **variables):
        """With its own data folder, where it can have one."""
        if "ROADBOARD_DATABASE_URL" in self.env:
            variables["ROADBOARD_DATA_DIR"] = str(self.folder / f"worker-{len(self.logs)}")
        return self.start("worker", "--queue", "scoring", until="The worker is ready", **variables)[0]

    def close(self):
        self.client.close()
        for process, log in self.logs.items():
            if process.poll() is None:
                kill_family(process)
            process.wait()
            if self.prints_logs:
                print(log.read_text())


def kill_family(process):
    for member in [psutil.Process(process.pid), *descendants(process)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def descendants(process, named=""):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if named in " ".join([child.name(), *child.cmdline()]):
                found.append(child)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def final_report(person, submission_id):
    wait_until(lambda: person.report(submission_id)["state"] not in ("queued", "running"), PATIENCE)
    return person.report(submission_id)
