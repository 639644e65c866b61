"""What every blob store does. Keys are made by us, never from a user's text."""

import secrets
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

STAGING_GRACE_SECONDS = 3600
"""How long a staged file is kept after its upload would have been given up."""


class StoreUnreachable(Exception):
    """It may be back soon, and no file or job is to blame."""


class Blob(NamedTuple):
    key: str
    size: int
    written_at: datetime


class BlobStore(ABC):
    """A blob that is missing raises FileNotFoundError."""

    def __init__(self, spool: Path) -> None:
        self.spool = spool
        """A local folder, for files that are still arriving."""
        self._staging = spool / "staging"
        spool.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._staging.mkdir(exist_ok=True)

    @abstractmethod
    def put(self, staged: Path, key: str) -> None:
        """Takes a file out of the spool. When this returns, the blob is whole and survives a power cut."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def blocks(self, key: str) -> Iterator[bytes]:
        """The blob, about a mebibyte at a time. It is opened when the first block is asked for."""

    @abstractmethod
    def fetched(self, key: str, scratch: Path) -> AbstractContextManager[Path]:
        """The blob as a local file, which may be a copy in `scratch`."""

    @abstractmethod
    def cached(self, key: str) -> Path:
        """A local file that stays, for a blob whose key is made from its content."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def listing(self) -> Iterator[Blob]: ...

    @abstractmethod
    def remove(self, key: str) -> None: ...

    def delete(self, key: str) -> None:
        """Never raises. What stays behind is for `roadboard admin clean-up`."""
        with suppress(OSError, StoreUnreachable):
            self.remove(key)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A name for a new file that `put` can take. If it was not put by the end, it is removed."""
        path = self._staging / secrets.token_hex(16)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def put_copy(self, source: Path, key: str) -> None:
        with self.staging() as staged:
            shutil.copyfile(source, staged)
            self.put(staged, key)

    def remove_stale_staging(self, older_than_seconds: float) -> None:
        """Removes what a killed process was still writing."""
        for path in self._staging.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - older_than_seconds:
                    path.unlink()
