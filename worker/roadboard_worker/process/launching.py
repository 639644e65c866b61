"""Two ways to start a job's child: as a new interpreter, or as a copy of one that is ready."""

import json
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from roadboard_server.settings import ENV_PREFIX
from roadboard_worker.process.messages import LONGEST_MESSAGE

_POLL_SECONDS = 0.1
_REPLY_SECONDS = 30

_log = logging.getLogger(__name__)


class Process(Protocol):
    def wait(self) -> int:
        """The exit status of a child that has closed its output."""

    def kill(self) -> None: ...


def spawn(module: str, arguments: Sequence[str], streams: Sequence[int | None]) -> subprocess.Popen[bytes]:
    """`python -m module`, with these as its standard input, output and error."""
    # The settings hold passwords. BLAS is not used, and would reserve memory for every core.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith((ENV_PREFIX, "AWS_", "PG"))
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=streams[0],
        stdout=streams[1],
        stderr=streams[2],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        # Ctrl-C is for the worker, which then hands the job back. In a session of its own, Linux would
        # weigh the child's priority only against that session.
        process_group=0,
    )


class ForkServer:
    """The worker's end of `fork_server.py`. It has one child at a time."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._children: list[str] | None = None
        """None until it is ready."""
        self._start()

    def wait_until_ready(self, stopping: threading.Event) -> None:
        """Starts another if it has ended. If that fails too, `fork` gives None."""
        if self._process.poll() is not None:
            _log.warning("The fork server ended with status %d; starting another", self._process.returncode)
            self.close()
            self._start()
        while self._children is None and not stopping.is_set():
            if select.select([self._socket], [], [], _POLL_SECONDS)[0]:
                self._children = json.loads(self._socket.recv(LONGEST_MESSAGE) or "[]")

    def fork(self, module: str, arguments: Sequence[str], streams: Sequence[int]) -> Process | None:
        if module not in (self._children or ()):
            return None
        if self.exchange(json.dumps([module, *arguments]).encode(), streams) is None:
            return None
        return _Forked(self)

    def exchange(self, message: bytes, streams: Sequence[int] = ()) -> int | None:
        """None if it has ended or hangs."""
        with suppress(OSError):
            socket.send_fds(self._socket, [message], streams)
            if reply := self._socket.recv(32):
                return int(reply)
        self.close()
        return None

    def close(self) -> None:
        """Its child, if it has one, ends with it."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()

    def _start(self) -> None:
        self._children = None
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_REPLY_SECONDS)
        with theirs:
            self._process = spawn(self._module, [], [theirs.fileno(), None, None])


class _Forked:
    def __init__(self, server: ForkServer) -> None:
        self._server = server
        self._status: int | None = None

    def wait(self) -> int:
        if self._status is None:
            status = self._server.exchange(b"end")
            self._status = -signal.SIGKILL if status is None else status
        return self._status

    def kill(self) -> None:
        self.wait()
