"""Blobs in a folder, which all machines of a cluster share."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from roadboard.limits import MIB
from roadboard_server.storage.base import Blob, BlobStore


class FolderStore(BlobStore):
    def __str__(self) -> str:
        return str(self.spool)

    def path(self, key: str) -> Path:
        return self.spool / key

    def put(self, staged: Path, key: str) -> None:
        target = self.path(key)
        target.parent.mkdir(parents=True, exist_ok=True)
        sync(staged)
        staged.replace(target)
        for folder in Path(key).parents:
            sync(self.spool / folder)

    def read(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    def blocks(self, key: str) -> Iterator[bytes]:
        with self.path(key).open("rb") as file:
            while block := file.read(MIB):
                yield block

    def fetched(self, key: str, scratch: Path) -> AbstractContextManager[Path]:
        return nullcontext(self.cached(key))

    def cached(self, key: str) -> Path:
        return self.path(key).resolve(strict=True)

    def exists(self, key: str) -> bool:
        return self.path(key).exists()

    def listing(self) -> Iterator[Blob]:
        for path in self.spool.rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    facts = path.stat()
                    key = path.relative_to(self.spool).as_posix()
                    yield Blob(key, facts.st_size, datetime.fromtimestamp(facts.st_mtime, UTC))

    def remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_behind(file: BinaryIO, data: bytes | bytearray) -> None:
    """Writes, and has Linux start on the disk at once, so that little is left for `sync` to wait for."""
    start = file.tell()
    file.write(data)
    file.flush()
    if sys.platform == "linux":
        os.posix_fadvise(file.fileno(), start, len(data), os.POSIX_FADV_DONTNEED)
