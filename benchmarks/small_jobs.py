"""What a small submission costs a worker: `python -m benchmarks.small_jobs`."""

import threading
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import machine
from roadboard_server.jobs.models import CPU_QUEUES
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.settings import Settings
from roadboard_worker.worker import start_fork_server, work_through
from tests.support.world import opened_world, write_challenge

_SUBMISSIONS = 3


def seconds_per_submission() -> tuple[float, float]:
    """To validate, score and draw one: in copies of the fork server, and in new interpreters."""
    seconds, stopping = [], threading.Event()
    with TemporaryDirectory() as scratch, closing(start_fork_server()) as ready:
        settings = Settings(
            data_dir=Path(scratch, "site"), database_url=None, broker_url=None, storage_url=None
        )
        with opened_world(settings) as world:
            apply_challenge(world.site, write_challenge(Path(scratch)))
            ready.wait_until_ready(stopping)
            for way, forks in enumerate((ready, None)):
                teams = [world.team(f"t{way}{number}") for number in range(_SUBMISSIONS)]
                sent = [(team, team.submit()) for team in teams]
                start = time.perf_counter()
                work_through(world.site, CPU_QUEUES, stopping, forks)
                seconds.append((time.perf_counter() - start) / _SUBMISSIONS)
                assert all(team.report(each)["state"] == "scored" for team, each in sent)
    return seconds[0], seconds[1]


if __name__ == "__main__":
    ours, baseline = seconds_per_submission()
    print(machine())
    print(f"{ours:.2f} s, {baseline / ours:.0f}x a new interpreter's speed ({baseline:.2f} s)")
