"""One installation's settings, database, blobs and broker."""

import hmac
import shutil
from dataclasses import dataclass, field

from roadboard_server.broker import Broker
from roadboard_server.database import Database
from roadboard_server.errors import InsufficientStorage
from roadboard_server.settings import Settings
from roadboard_server.storage.base import BlobStore
from roadboard_server.storage.factory import require_own_store


@dataclass(frozen=True)
class Site:
    settings: Settings
    db: Database
    blobs: BlobStore
    broker: Broker
    secret_key: bytes = field(repr=False)

    @property
    def id(self) -> str:
        return hmac.new(self.secret_key, b"site id", "sha256").hexdigest()

    def require_store(self) -> None:
        require_own_store(self.blobs, self.id)

    def require_disk_room(self, size: int) -> None:
        """Uploads stop short of a full disk, on which the database could store no result."""
        if shutil.disk_usage(self.blobs.spool).free - size < self.settings.disk_reserve:
            raise InsufficientStorage

    def close(self) -> None:
        self.broker.close()
        self.db.engine.dispose()
