"""Uploads give way to pages. They would take all of the processor, and nobody notices their short pauses."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_PAUSE_SECONDS = 0.04
"""For each piece of an upload, so that no number of pages can stop it."""
_POLL_SECONDS = 0.002


class PagePriority:
    def __init__(self) -> None:
        self._pages: set[object] = set()
        self._lock_file: Path | None = None
        self._descriptor: int | None = None

    def share(self, lock_file: Path) -> None:
        """With the other processes that name this file. Each holds a shared lock while it makes a page."""
        self._descriptor = os.open(lock_file, os.O_RDWR | os.O_CREAT, 0o660)
        self._lock_file = lock_file

    def begin(self, page: object) -> None:
        self._pages.add(page)
        self._lock(fcntl.LOCK_SH | fcntl.LOCK_NB)

    def end(self, page: object) -> None:
        if page in self._pages:
            self._pages.remove(page)
            if not self._pages:
                self._lock(fcntl.LOCK_UN)

    def give_way(self) -> None:
        """Blocks its thread for a moment while pages are being made."""
        go_on_at = time.monotonic() + _LONGEST_PAUSE_SECONDS
        while self.is_wanted() and time.monotonic() < go_on_at:
            time.sleep(_POLL_SECONDS)

    def is_wanted(self) -> bool:
        if self._pages or self._lock_file is None:
            return bool(self._pages)
        with self._lock_file.open("ab", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _lock(self, operation: int) -> None:
        if self._descriptor is not None:
            with suppress(BlockingIOError):  # An upload is just looking, and a page waits for nothing.
                fcntl.flock(self._descriptor, operation)


PAGE_PRIORITY = PagePriority()
"""This process's."""
