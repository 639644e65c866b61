"""What the server can be waiting for from a client, and for how long it will."""

import enum
import time
from dataclasses import dataclass, field

from roadboard_server.settings import Settings

KEEP_ALIVE_SECONDS = 75
"""Longer than clients and proxies keep an idle connection, or a request could meet it just as it closes."""
SLOWEST_BYTES_PER_SECOND = 500


class Awaited(enum.Enum):
    NEXT_REQUEST = enum.auto()
    HEADER = enum.auto()
    BODY = enum.auto()
    """A small one, or the rest of one that was refused."""
    UPLOAD = enum.auto()
    DOWNLOAD = enum.auto()

    @property
    def is_transfer(self) -> bool:
        return self in (Awaited.UPLOAD, Awaited.DOWNLOAD)

    def patience(self, settings: Settings) -> float:
        if self is Awaited.NEXT_REQUEST:
            return KEEP_ALIVE_SECONDS
        return settings.upload_stall_seconds if self.is_transfer else settings.request_stall_seconds


@dataclass
class Wait:
    awaited: Awaited
    since: float = field(default_factory=time.monotonic)

    @property
    def lag(self) -> float:
        """The seconds of waiting that the client's bytes have not made up for."""
        return time.monotonic() - self.since

    def credit(self, size: int) -> None:
        """Nothing is saved up, so a quick start buys no long silence."""
        self.since = min(self.since + size / SLOWEST_BYTES_PER_SECOND, time.monotonic())
