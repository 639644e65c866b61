"""Blobs in an S3 bucket, with a local cache for the truth."""

import io
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from roadboard.errors import RoadboardError
from roadboard.limits import MIB
from roadboard_server.page_priority import PAGE_PRIORITY
from roadboard_server.storage.base import Blob, BlobStore, StoreUnreachable
from roadboard_server.storage.filesystem import sync

# Without one whole set, the library would go looking for a cloud's metadata service.
_CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
)
_PART_BYTES = 8 * MIB
_MOST_PARTS = 10_000


class _GivingWay(io.BufferedReader):
    """Signing and sending a part takes as much of the processor as receiving it did."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size >= _PART_BYTES:  # A small file is read in many small steps.
            PAGE_PRIORITY.give_way()
        return super().read(size)


def _require_credentials() -> None:
    if not any(all(map(os.environ.get, names)) for names in _CREDENTIALS):
        begun = next((names for names in _CREDENTIALS if any(map(os.environ.get, names))), _CREDENTIALS[0])
        raise RoadboardError(f"S3 storage needs {' and '.join(begun)}.")


class BucketStore(BlobStore):
    def __init__(self, url: str, spool: Path) -> None:
        _require_credentials()
        super().__init__(spool)
        self._url = url
        endpoint = os.environ.get("AWS_ENDPOINT_URL", "")

        def client(patience: timedelta) -> S3Store:
            return S3Store.from_url(
                url,
                # Its default limit of 30 s is on the whole transfer.
                client_options={
                    "timeout": timedelta(hours=6),
                    "read_timeout": patience,
                    "allow_http": endpoint.startswith("http://"),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)},
            )

        with self._reaching():
            # The wait for an answer starts before a part is sent, so it covers a slow link's whole part.
            self._bucket, self._patient_bucket = client(timedelta(minutes=1)), client(timedelta(minutes=10))

    def __str__(self) -> str:
        return self._url

    def put(self, staged: Path, key: str) -> None:
        with _GivingWay(io.FileIO(staged)) as file, self._reaching():
            part_bytes = max(_PART_BYTES, staged.stat().st_size // _MOST_PARTS + 1)
            self._patient_bucket.put(key, file, chunk_size=part_bytes, max_concurrency=3)
        staged.unlink(missing_ok=True)

    def read(self, key: str) -> bytes:
        with self._reaching():
            return bytes(self._bucket.get(key).bytes())

    def blocks(self, key: str) -> Iterator[bytes]:
        with self._reaching():
            yield from map(bytes, self._bucket.get(key).stream(MIB))

    @contextmanager
    def fetched(self, key: str, scratch: Path) -> Iterator[Path]:
        copy = scratch / secrets.token_hex(8)
        try:
            with copy.open("wb") as file, self._reaching():
                for block in self._bucket.get(key).stream(MIB):
                    file.write(block)
            yield copy
        finally:
            copy.unlink(missing_ok=True)

    def cached(self, key: str) -> Path:
        path = self.spool / "cache" / key
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.fetched(key, self._staging) as copy:
                sync(copy)
                copy.replace(path)
        return path

    def exists(self, key: str) -> bool:
        try:
            with self._reaching():
                self._bucket.head(key)
        except FileNotFoundError:
            return False
        return True

    def listing(self) -> Iterator[Blob]:
        with self._reaching():
            for page in self._bucket.list():
                yield from (Blob(each["path"], each["size"], each["last_modified"]) for each in page)

    def remove(self, key: str) -> None:
        with self._reaching():
            self._bucket.delete(key)
        (self.spool / "cache" / key).unlink(missing_ok=True)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except BaseError as error:
            raise StoreUnreachable(f"{self._url} cannot be used: {str(error).splitlines()[0]}") from error
