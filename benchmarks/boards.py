"""Leaderboards of 100 and 10,000 submissions: `python -m benchmarks.boards [DATABASE_URL]`.

All figures are CPU times of the server, which leave out PostgreSQL's own. A URL must be of an empty database.
"""

import itertools
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import sqlalchemy as sa
from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from benchmarks.measuring import machine
from benchmarks.stocked_sites import add_challenge
from roadboard.submission.visibility import Visibility
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.queries import get_split
from roadboard_server.submissions.models import Submission
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now
from roadboard_web.app import create_app
from tests.support.processes import Installation, descendants
from tests.support.scores import add_scored

Times = tuple[float, float]
"""Seconds: ours, and the baseline's."""

_SIZES = {"large": 10_000, "small": 100}
_PAGE, _API = "/challenges/{}/test", "/api/v1/challenges/{}/splits/test/leaderboard"
_COMBINED = "/challenges/{}/combined"
_VISITS = {"page": _PAGE, "JSON page": f"{_API}?page=1", "combined page": _COMBINED, "whole JSON": _API}
_OTHER_VIEWS = {
    "JSON page": f"{_API}?page=1",
    "combined page": _COMBINED,
    "sorted, page 2": f"{_PAGE}?sort=miou&page=2",
    "searched and filtered": f"{_PAGE}?q=method&uses_video=true",
    "dated": f"{_PAGE}?as_of={{now}}",
}
_numbers = itertools.count(_SIZES["large"])


def _team_of(session: Session, split: Split, number: int) -> Team:
    teams = sa.select(Team).where(Team.challenge_id == split.challenge_id, Team.disqualified_for.is_(None))
    return session.scalars(teams.order_by(Team.id).offset(number % 3).limit(1)).one()


def _add(score: float, session: Session, split: Split, number: int) -> None:
    for each in split.challenge.splits if split.challenge.combined else [split]:
        add_scored(session, each, _team_of(session, split, number), number, score + number / 1e6)


def _edit(name: str, value: object, session: Session, split: Split, number: int) -> None:
    setattr(session.get_one(Submission, f"{split.id}-{99 - number % 50}"), name, value)


def _edit_team(name: str, session: Session, split: Split, number: int) -> None:
    setattr(_team_of(session, split, number), name, f"Changed {number}")


_CHANGES: dict[str, Callable[[Session, Split, int], None]] = {
    "a new score": partial(_add, 0.5),
    "a new leader": partial(_add, 0.9),
    "hiding": partial(_edit, "visibility", Visibility.PRIVATE),
    "withdrawing": partial(_edit, "withdrawn_at", utc_now()),
    "renaming a team": partial(_edit_team, "name"),
    "disqualifying a team": partial(_edit_team, "disqualified_for"),
}


@contextmanager
def _stocked(database_url: str | None, is_combined: bool) -> Iterator[Any]:
    settings = {"database_url": database_url} if database_url else {}
    with TemporaryDirectory() as folder, closing(Installation(Path(folder), **settings)) as installation:
        installation.prints_logs = False
        with installation.world() as world:
            for slug, count in _SIZES.items():
                add_challenge(world.site, Path(folder), slug, count, is_combined=is_combined)
        yield installation


def _visits(installation: Any, paths: dict[str, str], requests: int) -> dict[str, Times]:
    """Through `roadboard serve`, against /healthz."""
    process = installation.serve("--no-worker")
    family = [psutil.Process(process.pid), *descendants(process)]
    address = installation.client.base_url

    def seconds(path: str, count: int) -> float:
        before = sum(sum(member.cpu_times()[:2]) for member in family)
        for _ in range(count):
            connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
            response = connection.getresponse()
            assert (response.status, bool(response.read())) == (200, True)
        return float(sum(sum(member.cpu_times()[:2]) for member in family) - before) / count

    urls = {
        f"{name}, {size:,}": path.format(slug)
        for name, path in paths.items()
        for slug, size in _SIZES.items()
    }
    with closing(HTTPConnection(address.host, address.port)) as connection:
        for url in urls.values():
            seconds(url, 1)
        rounds = [{url: seconds(url, requests) for url in ("/healthz", *urls.values())} for _ in range(3)]
    process.terminate()
    process.wait()
    typical = {url: median(each[url] for each in rounds) for url in rounds[0]}
    return {name: (typical[url], typical["/healthz"]) for name, url in urls.items()}


def _first_views(installation: Any, cases: dict[str, tuple[str, str]], rounds: int) -> dict[str, Times]:
    """At 10,000 against 100, in this process, where no background thread prepares anything."""
    seconds: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    @contextmanager
    def timed(name: str, slug: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[name][slug].append(time.process_time() - start)

    def view(path: str, slug: str) -> None:
        client.get(path.format(slug, now=f"{utc_now():%Y-%m-%dT%H:%M:%S.%fZ}")).raise_for_status()

    with installation.world() as world, TestClient(create_app(world.site)) as client:
        view("/challenges/{}/validation", "small")
        for slug in reversed(_SIZES):
            with timed("the server's start", slug):
                view(_PAGE, slug)
        for name, (change, path) in cases.items():
            for slug in _SIZES:
                view(path, slug)
            for number, slug in itertools.product(itertools.islice(_numbers, rounds), _SIZES):
                with timed(f"the write itself: {change}", slug), world.site.db.write() as session:
                    _CHANGES[change](session, get_split(session, slug, "test"), number)
                with timed(name, slug):
                    view(path, slug)
    return {name: (median(each["large"]), median(each["small"])) for name, each in seconds.items()}


def table_rows(database_url: str | None = None) -> dict[str, Times]:
    """A visitor's page at either size against /healthz, and the first view at 10,000 against that at 100."""
    with _stocked(database_url, is_combined=False) as installation:
        visits = _visits(installation, {"A visitor's leaderboard": _PAGE}, 200)
        name = "The first view after a change"
        return visits | {name: _first_views(installation, {name: ("a new score", _PAGE)}, 9)[name]}


def main(database_url: str | None) -> None:
    print(f"{machine()}; {'PostgreSQL' if database_url else 'SQLite'}")
    with _stocked(database_url, is_combined=True) as installation:
        print("A visitor's view, against /healthz")
        for name, (ours, baseline) in _visits(installation, _VISITS, 200).items():
            print(
                f"  {name:42}{1000 * ours:8.2f} ms{1000 * baseline:8.2f} ms{baseline / ours:7.2f} of its rate"
            )
        print("The first view after a change, at 10,000 submissions against 100")
        cases = {f"{name}, after a new score": ("a new score", path) for name, path in _OTHER_VIEWS.items()}
        cases |= {name: (name, _PAGE) for name in _CHANGES}
        for name, (ours, baseline) in sorted(_first_views(installation, cases, 5).items()):
            print(f"  {name:42}{1000 * ours:8.1f} ms{1000 * baseline:8.1f} ms{ours / baseline:7.2f}x")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
