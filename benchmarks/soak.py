"""Submissions under random kills: `python -m benchmarks.soak one-machine|cluster [SUBMISSIONS [SEED]]`.

The seed fixes the files and the order of the faults. Their timing is the machine's.
"""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import redis
import sqlalchemy as sa

import roadboard
from benchmarks.measuring import machine
from benchmarks.sites import installed, teams_of
from roadboard.client import tus
from roadboard.client.connection import Connection
from roadboard_server.submissions.models import Submission
from roadboard_server.submissions.results import OUR_FAULT
from tests.support.processes import descendants, kill_family
from tests.support.world import TEST, entry

_SPLIT = TEST.removeprefix("/api/v1")
_SLOTS = 3
_SECONDS_BETWEEN_FAULTS = (3, 15)


class Saboteur:
    def __init__(self, site: Any, is_cluster: bool, rng: random.Random) -> None:
        self.done: Counter[str] = Counter()
        self._site, self._rng = site, rng
        site.slow_down_jobs()
        self._server, self._workers = site.serve("--no-worker"), [site.worker(), site.worker()]
        self._faults = ["scoring child", "worker", "server", "everything"]
        self._faults += ["Redis flushed", "Redis", "PostgreSQL", "S3"] * is_cluster

    def strike(self) -> None:
        fault, site, which = self._rng.choice(self._faults), self._site, self._rng.randrange(2)
        self.done[fault] += 1
        if fault == "scoring child":
            for child in descendants(self._workers[which], "score_child"):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        elif fault == "Redis flushed":
            redis.Redis.from_url(site.env["ROADBOARD_BROKER_URL"]).flushall()
        elif fault == "PostgreSQL":
            site.postgres.crash()
            site.postgres.start()
        elif fault in ("Redis", "S3"):
            getattr(site, fault.lower()).close()
            getattr(site, fault.lower()).start()
        else:
            dead = {"worker": [which], "server": [], "everything": [0, 1]}[fault]
            for process in [self._workers[number] for number in dead] + [self._server] * (fault != "worker"):
                kill_family(process)
            self._server = self._server if fault == "worker" else site.serve("--no-worker")
            for number in dead:
                self._workers[number] = site.worker()


def take_part(
    url: str, token: str, files: list[tuple[Path, float | None]], delay: float
) -> dict[str, float | None]:
    """Each accepted submission, with the score that it should get."""
    time.sleep(delay)
    connection, accepted = Connection(url, token, 600, lambda message: None), {}
    for number, (file, score) in enumerate(files):
        size, values = file.stat().st_size, {"method": f"Method {number}"}
        upload_id = connection.with_retries(partial(tus.begin_upload, connection, _SPLIT, size, values))
        tus.send_rest(connection, upload_id, file, size, lambda fraction: None)
        accepted[upload_id] = score
    return accepted


def audit(site: Any, teams: list[Any], accepted: list[dict[str, float | None]]) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    listed = Counter(row["submission_id"] for row in site.visitor.board())
    for team, own in zip(teams, accepted, strict=True):
        history = {each["id"]: each for each in team.do("GET", f"{TEST}/submissions")["submissions"]}
        assert history.keys() == own.keys(), "a submission is lost or doubled"
        for submission_id, score in own.items():
            report = history[submission_id]
            outcome = "failed on our side" if report["error"] == OUR_FAULT else report["state"]
            assert outcome in ("failed on our side", "failed" if score is None else "scored"), report
            assert outcome != "scored" or report["metrics"]["wstq"] == score, report
            assert listed.pop(submission_id, 0) == (outcome == "scored"), report
            outcomes[outcome] += 1
        assert team.slots() == _SLOTS - sum(report["state"] == "scored" for report in history.values())
    assert not listed
    return outcomes


def main(set_up: str, count: int = 300, seed: int = 1) -> None:
    rng, start = random.Random(seed), time.monotonic()
    with installed(set_up, lease_seconds=5, sweep_seconds=1, retry_seconds=1) as site:
        files: list[tuple[Path, float | None]] = []
        for mistakes in range(5):
            (file := site.folder / f"file-{mistakes}").write_bytes(
                entry(mistakes=mistakes, extra=[(99, bytes(2 << 20))])
            )
            files.append((file, roadboard.score(site.folder / "test", file).metrics["wstq"]))
        (bad := site.folder / "cut-off").write_bytes(entry()[:-20])
        saboteur = Saboteur(site, set_up == "cluster", random.Random(seed))
        teams, url = teams_of(site, count // _SLOTS), str(site.client.base_url)
        with ThreadPoolExecutor(len(teams)) as pool:
            plans = [
                (team.token, rng.sample([*files, (bad, None)], k=_SLOTS), rng.uniform(0, count * 0.7))
                for team in teams
            ]
            running = [pool.submit(take_part, url, *plan) for plan in plans]
            while not all(each.done() for each in running) or _is_busy(site):
                time.sleep(rng.uniform(*_SECONDS_BETWEEN_FAULTS))
                saboteur.strike()
                assert time.monotonic() < start + 60 + 10 * count, "a submission is stuck"
        outcomes = audit(site, teams, [each.result() for each in running])
    print(f"{machine()}; {set_up}; seed {seed}; {time.monotonic() - start:.0f} s")
    print(f"{saboteur.done.total()} faults: {dict(saboteur.done)}")
    print(
        f"{outcomes.total()} accepted, none lost, stuck or listed twice, every quota right: {dict(outcomes)}"
    )


def _is_busy(site: Any) -> bool:
    with site.world() as world, world.site.db.read() as session:
        return bool(session.scalar(sa.select(sa.exists().where(Submission.outcome.is_(None)))))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
