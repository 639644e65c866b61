"""An upload in one request."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from roadboard_server.refusals import Refusal
from roadboard_server.site import Site
from roadboard_server.submissions.admission import (
    Entry,
    WholeFile,
    admit,
    blob_key,
    new_id,
    permit_upload,
    require_size,
    upload_limit,
)
from roadboard_server.submissions.arrivals import next_arrival


class Arriving:
    """A file on its way into the blob store."""

    def __init__(self, site: Site, path: Path, file: BinaryIO, limit: int) -> None:
        self._site = site
        self.path = path
        self.size = 0
        self.sha256 = hashlib.sha256()
        self._file = file
        self._limit = limit

    def write(self, data: bytes | bytearray) -> None:
        self.size += len(data)
        require_size(self.size, self._limit)
        self._site.require_disk_room(len(data))
        self.sha256.update(data)
        self._file.write(data)
        self._file.flush()


@contextmanager
def receiving(site: Site, limit: int) -> Iterator[Arriving]:
    """Nothing is left behind unless `accept` takes the file."""
    with site.blobs.staging() as path, path.open("wb") as file:
        yield Arriving(site, path, file, limit)


def permit(site: Site, entry: Entry, declared_size: int) -> int:
    """The most bytes that may come."""
    with site.db.write() as session:
        return upload_limit(site, permit_upload(site, session, entry, declared_size)[0])


def accept(site: Site, entry: Entry, arrived: Arriving, last_byte_at: datetime) -> str:
    """Queues the submission and returns its id."""
    with site.db.write() as session:
        file = WholeFile(
            new_id(), arrived.size, arrived.sha256.hexdigest(), last_byte_at, next_arrival(session)
        )
    site.require_store()
    site.blobs.put(arrived.path, blob_key(file.id))
    try:
        with site.db.write() as session:
            admit(site, session, entry, file)
    except Refusal:
        # After any other error the commit may have gone through, so the file has to stay.
        site.blobs.delete(blob_key(file.id))
        raise
    return file.id
