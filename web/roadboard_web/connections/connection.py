"""One client's socket. It stands between the event loop and whichever HTTP protocol Uvicorn has picked."""

import asyncio
from collections.abc import Callable
from typing import cast

from roadboard.limits import MIB
from roadboard_server.networks import network_of
from roadboard_web.connections.timeouts import Awaited, Wait

STATE_KEY = "connection"

_MOST_UNREAD_BYTES = MIB
"""Uvicorn would hold any amount of pipelined requests, and under httptools a header of any length."""


class Connection(asyncio.Protocol):
    def __init__(
        self,
        address: str,
        make_http: Callable[["Connection"], asyncio.Protocol],
        on_end: Callable[["Connection"], None],
    ) -> None:
        self.network = network_of(address)
        self.closes_after_answer = False
        self.reading: Wait | None = None
        self._writing = Wait(Awaited.DOWNLOAD)
        self._unread_bytes = self.unsent_bytes = 0
        self._on_end = on_end
        self._transport: asyncio.Transport | None = None
        self._http = make_http(self)

    def current_wait(self) -> Wait | None:
        """None while it is the server's turn."""
        self.note_written(0)
        return self._writing if self.unsent_bytes else self.reading

    def note_read(self, size: int) -> None:
        """The app has taken so much of a request. Its framing is not known here, so we allow for plenty."""
        self._unread_bytes = max(0, self._unread_bytes - 8 * size)

    def note_written(self, size: int) -> None:
        """Credits the client with what it has taken of this and of earlier answers."""
        unsent = self._transport.get_write_buffer_size() if self._transport else 0
        if not self.unsent_bytes:
            self._writing = Wait(Awaited.DOWNLOAD)
        self._writing.credit(max(0, self.unsent_bytes + size - unsent))
        self.unsent_bytes = unsent

    def drop(self) -> None:
        if self._transport:
            self._transport.abort()  # `close` would wait for the client to read.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self.reading = cast(asyncio.Transport, transport), Wait(Awaited.HEADER)
        self._http.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self.reading and self.reading.awaited is Awaited.NEXT_REQUEST:
            self.reading = Wait(Awaited.HEADER)
        self._unread_bytes += len(data)
        if self._unread_bytes > _MOST_UNREAD_BYTES:
            return self.drop()
        return self._http.data_received(data)

    def eof_received(self) -> bool | None:
        return self._http.eof_received()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._on_end(self)
        self._http.connection_lost(exc)
