"""The inside of a process that reads a stranger's file. It is given paths, and no access to the database.

For each byte on its input it reads a request from its folder, and prints its progress and then its answer.
"""

import os
import pickle
import resource
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roadboard.errors import TrackNotInstalled
from roadboard.limits import readable_size
from roadboard.util.disk import is_disk_full
from roadboard_worker.process.messages import REQUEST_FILE, Failure, Progress, encode
from roadboard_worker.process.parent_watch import when_parent_ends

Handler = Callable[[Any, Path, Callable[[float], None]], object]
"""From a request, the job's folder and a function that takes progress, to an answer."""

_SMALLEST_STEP = 0.005


def _limit_memory(limit: int) -> None:
    # With no memory at all, Python can spin for minutes instead of raising its error.
    in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    if in_use >= limit:
        sys.exit(f"The memory limit is too low. The job's process needs {readable_size(in_use)} to start.")
    # Unlike the limit on address space, this one leaves out mapped libraries and reserved arenas.
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def serve(handle: Handler) -> None:
    folder, memory_limit = Path(sys.argv[1]), int(sys.argv[2])
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
    requests, sending, reported = threading.Semaphore(0), threading.Lock(), 0.0
    # What libraries print goes to the log, and not among the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(answer: object) -> None:
        with sending:
            answers.write(encode(answer))

    def report(fraction: float) -> None:
        nonlocal reported
        if fraction >= reported + _SMALLEST_STEP:
            send(Progress(reported := fraction))

    when_parent_ends(lambda: os._exit(1), requests.release)
    if sys.platform == "linux":
        _limit_memory(memory_limit)
    while requests.acquire():
        try:
            send(handle(pickle.loads((folder / REQUEST_FILE).read_bytes()), folder, report))
        except Exception as error:
            send(Failure(traceback.format_exc(), is_disk_full(error), isinstance(error, TrackNotInstalled)))
