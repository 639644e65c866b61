"""The home page with 50 challenges: `python -m benchmarks.home_page`.

One of them has 10,000 submissions, and the others have 20. The figures are CPU times, with the test client's.
"""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import machine
from benchmarks.stocked_sites import add_challenge
from roadboard_server.settings import Settings
from tests.support.world import opened_world

_SIZES = [10_000] + [20] * 49


def _cpu_seconds(view: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        start = time.process_time()
        view()
        times.append(time.process_time() - start)
    return median(times)


def main() -> None:
    print(machine())
    with TemporaryDirectory() as folder, opened_world(Settings(data_dir=Path(folder, "data"))) as world:
        for number, count in enumerate(_SIZES):
            add_challenge(world.site, Path(folder), f"c{number}", count, is_combined=False)
        fresh = itertools.count()

        def seconds(path: str) -> float:
            return _cpu_seconds(lambda: world.client.get(path.format(next(fresh))).raise_for_status())

        print("The home page, against the large leaderboard's")
        for name, query in (("a visitor's, cached", ""), ("rendered anew", "?new={}")):
            ours, baseline = seconds(f"/{query}"), seconds(f"/challenges/c0/test{query}")
            print(f"  {name:24}{1000 * ours:8.1f} ms{1000 * baseline:8.1f} ms{ours / baseline:7.2f}x")


if __name__ == "__main__":
    main()
