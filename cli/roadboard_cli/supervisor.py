"""Runs the web server, a sweeper and, on one machine, a worker."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from sqlalchemy.exc import OperationalError

from roadboard import RoadboardError
from roadboard_server.jobs.leases import waiting_by_queue
from roadboard_server.jobs.models import CPU_QUEUES, GPU_QUEUE
from roadboard_server.leaderboards.cache import warm_boards
from roadboard_server.maintenance import housekeeping, run_periodically, sweep
from roadboard_server.settings import ENV_PREFIX
from roadboard_server.site import Site
from roadboard_web.app import create_app
from roadboard_web.connections.server import Server
from roadboard_worker.extras import has_models_extra

_SHUTDOWN_SECONDS = 10
_WARMING_SECONDS = 1

_log = logging.getLogger(__name__)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The listening socket and its web address."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        raise RoadboardError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None
    return listener, f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}"


def run_site(site: Site, listener: socket.socket, with_worker: bool) -> None:
    """Returns after SIGTERM or Ctrl-C."""
    server = Server(create_app(site), site.settings, listener, _SHUTDOWN_SECONDS)
    # Uvicorn raises the signal again once it has stopped, which must not skip the clean-up below.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        run_periodically(site, sweep),
        run_periodically(site, housekeeping),
        run_periodically(site, warm_boards, _WARMING_SECONDS),
        _supervised_worker(site, CPU_QUEUES) if with_worker else nullcontext(),
        # Its own, so that no submission waits for hours behind a model.
        _supervised_worker(site, [GPU_QUEUE], when_needed=True)
        if with_worker and has_models_extra()
        else nullcontext(),
    ):
        server.run()


@contextmanager
def _supervised_worker(site: Site, queues: Sequence[str], when_needed: bool = False) -> Iterator[None]:
    """Keeps a worker process running. It ends when its standard input does, so it never outlives us."""
    stop = threading.Event()
    command = [sys.executable, "-P", "-m", "roadboard_cli", "worker", "--supervised"]
    command += ["--log-level", str(logging.getLogger().level), *(f"--queue={queue}" for queue in queues)]
    environment = {**os.environ, f"{ENV_PREFIX}DATA_DIR": str(site.settings.data_dir)}

    def is_needed() -> bool:
        with suppress(OperationalError), site.db.read() as session:
            return not waiting_by_queue(session).keys().isdisjoint(queues)
        return False

    def supervise() -> None:
        while when_needed and not is_needed() and not stop.wait(1):
            pass
        while not stop.is_set():
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, start_new_session=True
            ) as worker:
                while worker.poll() is None and not stop.wait(0.5):
                    pass
            if not stop.wait(1):
                _log.warning("The worker ended with status %d; starting another", worker.returncode)

    thread = threading.Thread(target=supervise, name="supervisor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_SHUTDOWN_SECONDS)
