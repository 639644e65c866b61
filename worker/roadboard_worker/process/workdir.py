"""A job's scratch folder. It may hold a large file, which a killed worker must not leave for good."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

_PREFIX = "roadboard-job-"
_UNTIL_LOCKED_SECONDS = 10


@contextmanager
def job_folder() -> Iterator[Path]:
    """It is locked while in use, and those that are not are removed."""
    for other in Path(gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if other.stat().st_mtime < time.time() - _UNTIL_LOCKED_SECONDS:
                with locked(other):
                    shutil.rmtree(other)
    with TemporaryDirectory(prefix=_PREFIX) as name, locked(Path(name)):
        yield Path(name)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Raises BlockingIOError if it is in use."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
