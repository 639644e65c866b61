"""The Celery worker, whose one task works through a queue."""

import logging
import os
import secrets
import socket
import threading
import warnings
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress

from celery import signals
from sqlalchemy.exc import OperationalError

from roadboard_server.broker import WAKE_TASK, broker_queue, create_celery
from roadboard_server.challenges.ranking import require_known
from roadboard_server.jobs import leases, presence
from roadboard_server.jobs.models import CPU_QUEUES, GPU_QUEUE, QUEUES
from roadboard_server.maintenance import run_periodically, sweep
from roadboard_server.site import Site
from roadboard_server.storage.base import StoreUnreachable
from roadboard_server.submissions.job_specs import can_run_here
from roadboard_worker.attempts import attempt
from roadboard_worker.extras import require_models_extra
from roadboard_worker.jobs.run_folders import remove_ended_runs
from roadboard_worker.process.launching import ForkServer

ALIVE_FILE = "worker.alive"
"""In the data folder. A worker touches it while it reaches the database, for health checks."""

_NICENESS = 5
"""On a core that it shares with pages, a job gets a quarter. With less, it might run out of time."""

_log = logging.getLogger(__name__)
# Containers may share a host name and a process id.
_NAME = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"


def start_fork_server() -> ForkServer:
    return ForkServer("roadboard_worker.jobs.preloaded")


def work_through(
    site: Site, queues: Sequence[str], stopping: threading.Event, forks: ForkServer | None = None
) -> None:
    """Runs jobs until the queues are empty, each from the first that has one."""
    while True:
        if forks:  # Before the claim, so that compiling is no part of a job's time.
            forks.wait_until_ready(stopping)
        if stopping.is_set():
            return
        site.require_store()
        with site.db.write() as session:
            claims = (
                leases.claim_next(session, queue, _NAME, site.settings.lease_seconds, can_run_here())
                for queue in queues
            )
            claim = next(filter(None, claims), None)
        if claim is None:
            return
        attempt(site, claim, stopping, forks)


def run_worker(site: Site, names: Sequence[str] | None) -> int:
    """Takes one job at a time until SIGTERM or Ctrl-C, then hands the running one back."""
    queues = names or CPU_QUEUES
    require_known("--queue", queues, QUEUES)
    if GPU_QUEUE in queues:
        require_models_extra("The gpu queue")
    os.nice(_NICENESS)  # Its threads and children inherit this.
    app = create_celery(site.settings)
    stopping = threading.Event()
    forks = None if set(queues).isdisjoint(CPU_QUEUES) else start_fork_server()

    def wake(queue: str) -> None:
        try:
            work_through(site, queues, stopping, forks)
        except (OperationalError, StoreUnreachable) as error:
            _log.warning("Jobs wait for an outage to end: %s", getattr(error, "orig", error))

    def announce(site: Site) -> None:
        with site.db.write() as session:
            presence.announce(
                session, _NAME, queues, site.settings.sweep_seconds + site.settings.lease_seconds
            )
        (site.settings.data_dir / ALIVE_FILE).touch()

    app.task(wake, name=WAKE_TASK, shared=False)
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    signals.worker_ready.connect(lambda **_: _log.info("The worker is ready"), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Keeps Celery's hands off our logging.
    # Its advice names an option that we lack, and its danger is pickled messages, which we never take.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    worker = app.Worker(
        pool_cls="solo",  # The work is in a child process anyway.
        concurrency=1,
        queues=list(map(broker_queue, queues)),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    with (
        closing(forks) if forks else nullcontext(),
        run_periodically(site, sweep),
        run_periodically(site, announce),
        run_periodically(site, remove_ended_runs),
    ):
        worker.start()
    with suppress(OperationalError), site.db.write() as session:
        presence.sign_off(session, _NAME)
    return int(worker.exitcode or 0)
