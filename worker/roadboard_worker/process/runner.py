"""Runs a job's child process under a time limit and a heartbeat."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from roadboard_server.settings import ENV_PREFIX
from roadboard_worker.process.child import DONE, OUTCOME, REQUEST

_LOG_TAIL_BYTES = 4000

InChild = Callable[[str, Mapping[str, object]], Any]
"""Runs the module of that name on a request, and gives its outcome. A job's requests share one process."""


class ChildFailed(Exception):
    """It crashed, or was killed."""


class ChildTimedOut(ChildFailed):
    pass


class ChildAbandoned(Exception):
    """It was stopped because the heartbeat said so."""


class Child:
    """`python -m module folder`, which takes requests until it is closed. They share the time limit."""

    def __init__(self, module: str, folder: Path, time_limit: float) -> None:
        # The settings hold passwords. BLAS is not used, and would reserve memory for every core.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith((ENV_PREFIX, "AWS_", "PG"))
        }
        environment |= {"TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
        self._folder, self._log_path = folder, folder / "stderr.log"
        self._time_limit, self._deadline = time_limit, time.monotonic() + time_limit
        with self._log_path.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the worker, which then hands the job back.
            )
        assert self._process.stdout is not None
        self._output = _OutputReader(self._process.stdout)

    def ask(
        self, request: Mapping[str, object], beat_seconds: float, heartbeat: Callable[[float], bool]
    ) -> Any:
        """Its outcome. `heartbeat` gets the progress, and returns whether to go on."""
        assert self._process.stdin is not None
        (self._folder / REQUEST).write_text(json.dumps(request), "utf-8")
        with suppress(BrokenPipeError):  # Its exit status says more.
            os.write(self._process.stdin.fileno(), b"\n")
        while (is_done := self._output.wait(beat_seconds)) is None:
            if not heartbeat(self._output.progress):
                raise ChildAbandoned
            if time.monotonic() > self._deadline:
                raise ChildTimedOut(f"It ran past the time limit of {self._time_limit:g} s.")
        if not is_done:
            status, tail = self._process.wait(), self._log_path.read_bytes()[-_LOG_TAIL_BYTES:]
            raise ChildFailed(f"It exited with status {status}.\n{tail.decode(errors='replace')}".strip())
        return json.loads((self._folder / OUTCOME).read_bytes())

    def close(self) -> None:
        with self._process:
            self._process.kill()
            self._output.join()


class _OutputReader(threading.Thread):
    def __init__(self, lines: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.progress = 0.0
        self._lines = lines
        self._endings: SimpleQueue[bool] = SimpleQueue()
        self.start()

    def run(self) -> None:
        for line in self._lines:
            if line.strip() == DONE.encode():
                self._endings.put(True)
            with suppress(ValueError):
                self.progress = float(line)
        self._endings.put(False)

    def wait(self, seconds: float) -> bool | None:
        """True once a request is done, and False if the child has ended."""
        with suppress(Empty):
            return self._endings.get(timeout=seconds)
        return None
