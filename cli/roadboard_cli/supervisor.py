"""Runs the web server's processes, a sweeper and, on one machine, a worker."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from functools import partial

from sqlalchemy.exc import OperationalError

from roadboard import RoadboardError
from roadboard_cli.site_loader import lasting_objects
from roadboard_server.jobs.leases import waiting_by_queue
from roadboard_server.jobs.models import CPU_QUEUES, GPU_QUEUE
from roadboard_server.leaderboards.cache import warm_boards
from roadboard_server.maintenance import housekeeping, run_periodically, sweep
from roadboard_server.page_priority import PAGE_PRIORITY
from roadboard_server.settings import ENV_PREFIX
from roadboard_server.site import Site
from roadboard_web.app import create_app
from roadboard_web.connections.server import Server
from roadboard_worker.extras import has_models_extra

_SHUTDOWN_SECONDS = 10
_WARMING_SECONDS = 1
_CORES_FOR_UPLOADS = 3
"""What they can keep busy in one process: its event loop and two threads."""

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
    """Returns after SIGTERM or Ctrl-C. This process answers requests too, and alone does the chores."""
    others = _Supervisor(site)
    with (
        _until_stopped(),
        run_periodically(site, sweep),
        run_periodically(site, housekeeping),
        closing(others),
    ):
        for _ in range(site.settings.processes - 1):
            others.keep_serving(listener)
        if with_worker:
            others.keep_working(CPU_QUEUES)
        if with_worker and has_models_extra():
            # Its own, so that no submission waits for hours behind a model.
            others.keep_working([GPU_QUEUE], when_needed=True)
        answer_requests(site, listener, on_stop=others.stop)


def answer_requests(site: Site, listener: socket.socket, on_stop: Callable[[], None] = lambda: None) -> None:
    """Returns after SIGTERM or Ctrl-C. Any number of processes may share the listener."""
    # With cores to spare, an upload slows only the pages of its own process.
    if site.settings.processes * _CORES_FOR_UPLOADS > (os.cpu_count() or 1):
        PAGE_PRIORITY.share(site.settings.data_dir / "pages.lock")
    with _until_stopped():
        with lasting_objects():
            server = Server(create_app(site), site.settings, listener, _SHUTDOWN_SECONDS, on_stop)
        with run_periodically(site, warm_boards, _WARMING_SECONDS):
            server.run()


def _until_stopped() -> AbstractContextManager[None]:
    """Uvicorn raises the signal again once it has stopped, which must not skip any clean-up."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return suppress(KeyboardInterrupt)


class _Supervisor:
    """Keeps other processes running. Each ends when its standard input does, so none outlives us."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    def keep_serving(self, listener: socket.socket) -> None:
        shared = listener.fileno()
        options = [f"--shared-listener={shared}", f"--processes={self._site.settings.processes}"]
        self._start(partial(self._keep_running, "A server process", ["serve", *options], [shared]))

    def keep_working(self, queues: Sequence[str], when_needed: bool = False) -> None:
        def is_needed() -> bool:
            with suppress(OperationalError), self._site.db.read() as session:
                return not waiting_by_queue(session).keys().isdisjoint(queues)
            return False

        def supervise() -> None:
            while when_needed and not is_needed() and not self._stop.wait(1):
                pass
            self._keep_running("The worker", ["worker", "--supervised", *(f"--queue={q}" for q in queues)])

        self._start(supervise)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self.stop()
        give_up_at = time.monotonic() + _SHUTDOWN_SECONDS + 1
        for thread in self._threads:
            thread.join(give_up_at - time.monotonic())

    def _start(self, supervise: Callable[[], None]) -> None:
        self._threads.append(thread := threading.Thread(target=supervise, name="supervisor", daemon=True))
        thread.start()

    def _keep_running(self, what: str, arguments: Sequence[str], files: Sequence[int] = ()) -> None:
        command = [sys.executable, "-P", "-m", "roadboard_cli", *arguments]
        command += ["--log-level", str(logging.getLogger().level)]
        environment = {**os.environ, f"{ENV_PREFIX}DATA_DIR": str(self._site.settings.data_dir)}
        while not self._stop.is_set():
            try:
                # Ctrl-C is for us alone. They stay in our session, within which a job's priority counts.
                with subprocess.Popen(
                    command, stdin=subprocess.PIPE, env=environment, process_group=0, pass_fds=files
                ) as process:
                    while process.poll() is None and not self._stop.wait(0.5):
                        pass
                fate = f"ended with status {process.returncode}"
            except OSError as error:
                fate = f"could not start ({error})"
            if not self._stop.wait(1):
                _log.warning("%s %s; starting another", what, fate)
