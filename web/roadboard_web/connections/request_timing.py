"""Times each request's body, and tells its connection whose turn it is."""

import asyncio
import time
from http import HTTPStatus
from itertools import chain

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadboard_server.http.body_limit import is_streamed
from roadboard_server.networks import network_of
from roadboard_server.page_priority import PAGE_PRIORITY
from roadboard_server.settings import Settings
from roadboard_web.connections.connection import STATE_KEY, Connection
from roadboard_web.connections.timeouts import SLOWEST_BYTES_PER_SECOND, Awaited, Wait


class Paced:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        exchange = _Exchange(self._settings, scope, receive, send)
        try:
            return await self._app(scope, exchange.receive, exchange.send)
        finally:
            PAGE_PRIORITY.end(exchange)


class _Exchange:
    def __init__(self, settings: Settings, scope: Scope, receive: Receive, send: Send) -> None:
        self._settings, self._scope, self._receive, self._send = settings, scope, receive, send
        self._lag = 0.0
        headers = Headers(scope=scope)
        self._has_more_body = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"
        self._is_answering = False
        self._connection: Connection = scope["state"][STATE_KEY]
        self._connection.reading = None
        parts = (scope["raw_path"], scope["query_string"], *chain(*scope["headers"]))
        self._connection.note_read(len(b"  ".join(parts)))
        if scope["client"]:  # Behind a proxy, only now do we learn whose it is.
            self._connection.network = network_of(scope["client"][0])
        if scope["method"] == "GET" and not self._has_more_body:
            PAGE_PRIORITY.begin(self)

    async def receive(self) -> Message:
        if not self._has_more_body:
            return await self._receive()
        awaited = Awaited.UPLOAD if is_streamed(self._scope) and not self._is_answering else Awaited.BODY
        patience = awaited.patience(self._settings)
        # Only this wait counts against the client, and not the time that we took over its last bytes.
        wait = self._connection.reading = Wait(awaited, time.monotonic() - self._lag)
        try:
            async with asyncio.timeout(patience - self._lag):
                message = await self._receive()
        except TimeoutError:
            return self._give_up(patience)
        finally:
            if self._connection.reading is wait:
                self._connection.reading = None
        wait.credit(size := len(message.get("body", b"")))
        self._connection.note_read(size)
        self._lag, self._has_more_body = wait.lag, message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            PAGE_PRIORITY.end(self)  # From here on, the client sets the pace.
            self._is_answering, self._lag = True, 0.0
            if self._connection.closes_after_answer:
                MutableHeaders(scope=message)["Connection"] = "close"
            return await self._send(message)
        is_last = not message.get("more_body")
        stays_open = self._has_more_body or not is_last
        await self._send({**message, "more_body": stays_open})
        self._connection.note_written(len(message.get("body", b"")))
        if is_last:
            if stays_open:
                await self._discard_body()
                await self._send({"type": "http.response.body"})
            self._connection.reading = Wait(Awaited.NEXT_REQUEST)
        return None

    async def _discard_body(self) -> None:
        """Many clients read no answer until they have sent all. Uvicorn would take the rest with no limit."""
        stop_at = time.monotonic() + self._settings.upload_stall_seconds
        while self._has_more_body:
            if time.monotonic() > stop_at:
                self._connection.drop()
            await self.receive()

    def _give_up(self, patience: float) -> Message:
        self._has_more_body, self._connection.closes_after_answer = False, True
        if self._is_answering:
            self._connection.drop()
            return {"type": "http.disconnect"}
        # FastAPI turns any other exception from a JSON body or a form into a 400.
        raise HTTPException(
            HTTPStatus.REQUEST_TIMEOUT,
            f"The request's body stopped for {patience:g} seconds, or came at less than "
            f"{SLOWEST_BYTES_PER_SECOND} bytes a second."
            + " The upload did not count against your quota."
            * is_streamed(self._scope),
        )
