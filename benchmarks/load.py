"""50 uploads at once while 50 people browse: `python -m benchmarks.load one-machine|cluster [MEGABYTES]`.

A reader asks for a page, waits a second or two, and asks for the next. Half of the uploads are resumable.
Ten more readers are signed in. No cache serves them, so their times do not depend on how often boards change.
The uploading clients and the S3 server stand in for other machines, so they get only idle processor time.
"""

import asyncio
import multiprocessing
import os
import random
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.measuring import machine
from benchmarks.sites import installed, teams_of
from roadboard.util.parallel import default_jobs
from tests.support.drives import DRIVES, PAGE, add_drives, drive_entry
from tests.support.panoptic import message
from tests.support.processes import final_report
from tests.support.tus import PART, TUS
from tests.support.world import TEST, entry

_PEOPLE, _SIGNED_IN = 50, 10
_WARM_UP_SECONDS, _IDLE_SECONDS = 4, 8
_BLOCK = message((99, bytes(10**6 - 5)))
"""A megabyte that is valid in a submission, and that no one reads."""


class Crowd:
    def __init__(self, url: str, pages: Sequence[str]) -> None:
        self.statuses: Counter[int] = Counter()
        self._pages = pages
        self._client = httpx.AsyncClient(
            base_url=url, timeout=600, trust_env=False, limits=httpx.Limits(max_connections=None)
        )

    async def read_until(self, end: asyncio.Future[Any], token: str) -> tuple[list[float], list[float]]:
        """The times of the visitors' pages, and of the others."""
        visitors: list[float] = []
        signed_in: list[float] = []

        async def browse(number: int) -> None:
            rng, seconds = random.Random(number), visitors if number < _PEOPLE else signed_in
            headers = {} if number < _PEOPLE else {"Authorization": f"Bearer {token}"}
            await asyncio.sleep(rng.uniform(0, 2))
            while not end.done():
                start = time.perf_counter()
                await self._ask("GET", rng.choice(self._pages), headers=headers)
                seconds.append(time.perf_counter() - start)
                await asyncio.sleep(rng.uniform(1, 2))

        await asyncio.gather(*map(browse, range(_PEOPLE + _SIGNED_IN)))
        return visitors, signed_in

    async def upload(self, token: str, megabytes: int, is_resumable: bool) -> float:
        head = entry()
        size, start = str(len(head) + megabytes * len(_BLOCK)), time.perf_counter()

        async def body() -> AsyncIterator[bytes]:
            for block in (head, *[_BLOCK] * megabytes):
                yield block

        own = {"Authorization": f"Bearer {token}"}
        if is_resumable:
            created = await self._ask("POST", f"{TEST}/uploads", headers=own | TUS | {"Upload-Length": size})
            headers = own | PART | {"Upload-Offset": "0", "Content-Length": size}
            await self._ask("PATCH", created.headers["Location"], headers=headers, content=body())
        else:
            await self._ask(
                "POST", f"{TEST}/submissions", headers=own | {"Content-Length": size}, content=body()
            )
        return time.perf_counter() - start

    async def _ask(self, method: str, url: str, **options: Any) -> httpx.Response:
        response = await self._client.request(method, url, **options)
        self.statuses[response.status_code] += 1
        return response


def percentiles(seconds: Sequence[float], baseline: Sequence[float]) -> str:
    own, idle = (np.percentile(each, [50, 95, 99]) for each in (seconds, baseline))
    return ", ".join(
        f"p{p} {1000 * a:.0f} ms ({a / b:.1f}x)" for p, a, b in zip((50, 95, 99), own, idle, strict=True)
    )


def stand_aside(pid: int) -> None:
    for thread in psutil.Process(pid).threads():
        with suppress(ProcessLookupError):
            os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))


def send_uploads(url: str, tokens: Sequence[str], megabytes: int) -> tuple[list[float], Counter[int]]:
    stand_aside(os.getpid())
    crowd = Crowd(url, [])

    async def all_at_once() -> list[float]:
        return await asyncio.gather(
            *(crowd.upload(token, megabytes, n % 2 == 0) for n, token in enumerate(tokens))
        )

    return asyncio.run(all_at_once()), crowd.statuses


async def measure(crowd: Crowd, url: str, tokens: Sequence[str], megabytes: int) -> tuple[float, float]:
    await crowd.read_until(asyncio.ensure_future(asyncio.sleep(_WARM_UP_SECONDS)), tokens[0])
    idle, own_idle = await crowd.read_until(asyncio.ensure_future(asyncio.sleep(_IDLE_SECONDS)), tokens[0])
    # In another process, so that sending does not slow the readers' own loop.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        [alone], _ = await asyncio.wrap_future(pool.submit(send_uploads, url, tokens[:1], megabytes))
        uploads = asyncio.wrap_future(pool.submit(send_uploads, url, tokens, megabytes))
        (loaded, own_loaded), (times, statuses) = await crowd.read_until(uploads, tokens[0]), await uploads
    crowd.statuses += statuses
    speed = _PEOPLE * megabytes / max(times)
    print(f"Pages, idle:   {len(idle) / _IDLE_SECONDS:.0f}/s, {percentiles(idle, idle)}")
    print(f"Pages, loaded: {len(loaded) / max(times):.0f}/s, {percentiles(loaded, idle)}")
    print(f"Signed in, idle:   {percentiles(own_idle, own_idle)}")
    print(f"Signed in, loaded: {percentiles(own_loaded, own_idle)}")
    ratio = speed * alone / megabytes
    print(f"Uploads: {speed:.0f} MB/s in all, {ratio:.1f}x one alone's; all done in {max(times):.0f} s")
    return float(np.median(loaded)), float(np.median(idle))


def page_seconds(set_up: str, megabytes: int = 50) -> tuple[float, float]:
    """The median page during the uploads, and without them."""
    with installed(set_up, processes=default_jobs()) as site:
        site.serve("--no-worker")
        teams = teams_of(site, _PEOPLE)
        with site.world() as world:
            add_drives(world.organizer, labels="public")
            ids = [
                team.submit(drive_entry(random.Random(n).choices(range(5), k=8)), DRIVES)
                for n, team in enumerate(teams)
            ]
        site.worker()
        for team, submission in zip(teams, ids, strict=True):
            final_report(team, submission)
        pages = [
            "/",
            "/challenges/pvps",
            PAGE,
            f"{PAGE}?sort=miou",
            f"{DRIVES}/leaderboard",
            f"/submissions/{ids[0]}",
        ]
        crowd = Crowd(url := str(site.client.base_url), pages)
        for child in psutil.Process().children():
            if child.name() == "weed":
                stand_aside(child.pid)
        print(f"{machine()}; {set_up}; {_PEOPLE} uploads of {megabytes} MB")
        medians = asyncio.run(measure(crowd, url, [team.token for team in teams], megabytes))
        locked = sum(log.read_text().count("database is locked") for log in site.logs.values())
    print(f'Statuses: {dict(crowd.statuses)}; "database is locked": {locked}')
    if locked or max(crowd.statuses) >= 300:
        sys.exit("Some requests failed.")
    return medians


if __name__ == "__main__":
    page_seconds(sys.argv[1], *map(int, sys.argv[2:]))
