"""The bytes of a resumable upload. The file's length is the offset, so a killed server forgets nothing."""

import fcntl
import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from roadboard.limits import MIB
from roadboard_server.errors import Conflict, Gone, TooLarge
from roadboard_server.storage.filesystem import sync, write_behind

_MOST_RUNNING_HASHES = 1000

# Spares the last request a second reading of the file, unless another process took part of it.
_running_hashes: OrderedDict[Path, tuple[int, "hashlib._Hash"]] = OrderedDict()
_running_hashes_lock = threading.Lock()


class PartialFile:
    def __init__(self, path: Path, size: int) -> None:
        self.path = path
        self._size = size

    def create(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        self.path.touch()

    def length(self) -> int | None:
        try:
            return self.path.stat().st_size
        except FileNotFoundError:
            return None

    def written_at(self) -> datetime | None:
        try:
            return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        except FileNotFoundError:
            return None

    def append(self, offset: int, data: bytes | bytearray) -> None:
        """Holds no lock between calls, so a dead connection never keeps its successor waiting."""
        if offset + len(data) > self._size:
            raise TooLarge(f"This is more than the {self._size:,} bytes that the upload announced.")
        if self.length() == self._size:  # It may be locked for minutes, on its way to the store.
            raise Conflict("The upload is complete.")
        with self.locked() as file:
            if (length := file.seek(0, os.SEEK_END)) != offset:
                raise Conflict(f"The upload is at byte {length}, not {offset}.")
            hashed, digest = self._take_hash()
            write_behind(file, data)
            if hashed == offset:
                digest.update(data)
                hashed += len(data)
            with _running_hashes_lock:
                _running_hashes[self.path] = hashed, digest
                if len(_running_hashes) > _MOST_RUNNING_HASHES:
                    _running_hashes.popitem(last=False)

    def sync(self) -> None:
        with suppress(FileNotFoundError):
            sync(self.path)

    def sha256(self) -> str:
        """Of the whole file, to which nothing can be added."""
        with self.locked() as file:
            hashed, digest = self._take_hash()
            file.seek(hashed)
            while block := file.read(MIB):
                digest.update(block)
        return digest.hexdigest()

    def _take_hash(self) -> tuple[int, "hashlib._Hash"]:
        with _running_hashes_lock:
            return _running_hashes.pop(self.path, (0, hashlib.sha256()))

    def is_locked(self) -> bool:
        try:
            with suppress(FileNotFoundError), self.path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    @contextmanager
    def locked(self) -> Iterator[BinaryIO]:
        try:
            file = self.path.open("r+b")
        except FileNotFoundError:
            raise Gone("This upload has ended.") from None
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
