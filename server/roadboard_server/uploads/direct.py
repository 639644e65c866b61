"""An upload in one request."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from roadboard.limits import MIB
from roadboard_server.challenges.queries import locked_challenge, split_named
from roadboard_server.errors import NotFound, ServiceError
from roadboard_server.site import Site
from roadboard_server.storage.filesystem import write_behind
from roadboard_server.submissions.arrivals import next_arrival
from roadboard_server.submissions.files import blob_key, new_id
from roadboard_server.submissions.upload_models import Reservation
from roadboard_server.uploads.admission import (
    StoredFile,
    UploadRequest,
    admit,
    permit_upload,
    require_size,
    upload_limit,
)
from roadboard_server.uploads.storage_limit import release, reserve

_LARGEST_UNDECLARED_REPEAT = 64 * MIB
"""Up to this, a file of an earlier entry's size is read even without a slot, in case it is that file."""
_RENEWAL_SECONDS = 60


class IncomingFile:
    """A file on its way into the blob store. `permit` is given each new size, and may refuse it."""

    def __init__(self, site: Site, path: Path, file: BinaryIO, permit: Callable[[int], None]) -> None:
        self._site = site
        self.path = path
        self.size = 0
        self.sha256 = hashlib.sha256()
        self._file = file
        self._permit = permit

    def write(self, data: bytes | bytearray) -> None:
        self.size += len(data)
        self._permit(self.size)
        self._site.require_disk_room(len(data))
        self.sha256.update(data)
        write_behind(self._file, data)


@contextmanager
def receiving(site: Site, permit: Callable[[int], None]) -> Iterator[IncomingFile]:
    """Nothing is left behind unless the file is put into the store."""
    with site.blobs.staging() as path, path.open("wb") as file:
        yield IncomingFile(site, path, file, permit)


class DirectUpload:
    """Holds its part of the team's storage until `accept` or `close`. Making it may be refused."""

    def __init__(self, site: Site, entry: UploadRequest, declared_size: int) -> None:
        """`declared_size` is 0 where the request does not say."""
        self._site, self._entry, self._is_held = site, entry, True
        with site.db.write() as session:
            can_wait = declared_size <= _LARGEST_UNDECLARED_REPEAT
            split, team = permit_upload(site, session, entry, declared_size, can_wait=can_wait)
            self._limit = upload_limit(site, split)
            self._reservation = Reservation(id=new_id(), split_id=split.id, team_id=team.id)
            reserve(site, session, self._reservation, declared_size, declared_size)
        self._renewed_at = time.monotonic()

    def permit(self, size: int) -> None:
        require_size(size, self._limit)
        held = self._reservation.size
        if size > held or time.monotonic() > self._renewed_at + _RENEWAL_SECONDS:
            with self._site.db.write() as session:
                self._require_same_split(session)
                reserve(
                    self._site, session, self._reservation, size, held if size <= held else size + size // 8
                )
            self._renewed_at = time.monotonic()

    def accept(self, arrived: IncomingFile, last_byte_at: datetime) -> tuple[str, bool]:
        """Queues the submission. Returns its id, and whether it is an earlier one that had these bytes."""
        site, file_id = self._site, self._reservation.id
        with site.db.write() as session:
            file = StoredFile(
                file_id, arrived.size, arrived.sha256.hexdigest(), last_byte_at, next_arrival(session)
            )
        site.require_store()
        site.blobs.put(arrived.path, blob_key(file_id))
        try:
            with site.db.write() as session:
                self._require_same_split(session)
                submission_id = admit(site, session, self._entry, file)
                release(session, file_id)
        except ServiceError:
            # After any other error the commit may have gone through, so the file has to stay.
            site.blobs.delete(blob_key(file_id))
            raise
        self._is_held = False
        if is_repeat := submission_id != file_id:
            site.blobs.delete(blob_key(file_id))
        return submission_id, is_repeat

    def _require_same_split(self, session: Session) -> None:
        """It may have been deleted, and another given its name."""
        challenge = locked_challenge(session, self._entry.slug)
        if split_named(challenge, self._entry.split).id != self._reservation.split_id:
            raise NotFound("The split was deleted during the upload. Send the file again.")

    def close(self) -> None:
        if self._is_held:
            with suppress(OperationalError), self._site.db.write() as session:  # It expires in any case.
                release(session, self._reservation.id)
