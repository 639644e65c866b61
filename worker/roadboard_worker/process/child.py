"""The inside of a process that reads a stranger's file. It is given paths, and no access to the database.

For each byte on its input it reads REQUEST from its folder, prints its progress a line at a time,
leaves OUTCOME there, and prints DONE.
"""

import json
import os
import resource
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roadboard_worker.process.parent_watch import when_parent_ends

REQUEST = "request.json"
OUTCOME = "outcome.json"
DONE = "the request is done"


class ProgressPrinter:
    def __init__(self) -> None:
        self._printed = 0.0

    def __call__(self, fraction: float) -> None:
        if fraction >= self._printed + 0.005:
            self._printed = fraction
            print(fraction, flush=True)


def serve(work: Callable[[Any, Path], object]) -> None:
    requests, folder = threading.Semaphore(0), Path(sys.argv[1])
    when_parent_ends(lambda: os._exit(1), requests.release)
    while requests.acquire():
        request = json.loads((folder / REQUEST).read_bytes())
        # Unlike the limit on address space, this one leaves out mapped libraries and reserved arenas.
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (request["memory_limit"], request["memory_limit"]))
        (folder / OUTCOME).write_text(json.dumps(work(request, folder), allow_nan=False), "utf-8")
        print(f"\n{DONE}", flush=True)
