"""Runs a job's child process under a time limit and a heartbeat."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from roadboard_server.settings import ENV_PREFIX

_LOG_TAIL_BYTES = 4000

InChild = Callable[[str, Mapping[str, object]], Any]
"""Runs the module of that name on a request, and gives its outcome."""


class ChildFailed(Exception):
    """It crashed, was killed, or ran out of time."""


class ChildAbandoned(Exception):
    """It was stopped because the heartbeat said so."""


def run_child(
    module: str, folder: Path, time_limit: float, beat_seconds: float, heartbeat: Callable[[float], bool]
) -> None:
    """Runs `python -m module folder`. `heartbeat` gets the progress, and returns whether to go on."""
    # The settings hold passwords. BLAS is not used, and would reserve memory for every core.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith((ENV_PREFIX, "AWS_", "PG"))
    }
    environment |= {"TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
    deadline = time.monotonic() + time_limit
    log_path = folder / "stderr.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the worker, which then hands the job back.
        ) as child,
    ):
        assert child.stdout is not None
        progress = _ProgressReader(child.stdout)
        try:
            while not _ends_within(child, beat_seconds):
                if not heartbeat(progress.latest):
                    raise ChildAbandoned
                if time.monotonic() > deadline:
                    raise ChildFailed(f"It ran past the time limit of {time_limit:g} s.")
        finally:
            child.kill()
            progress.join()
    if child.returncode:
        tail = log_path.read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace")
        raise ChildFailed(f"It exited with status {child.returncode}.\n{tail}".strip())


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


class _ProgressReader(threading.Thread):
    def __init__(self, lines: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.latest = 0.0
        self._lines = lines
        self.start()

    def run(self) -> None:
        for line in self._lines:
            with suppress(ValueError):
                self.latest = float(line)
