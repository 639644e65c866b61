"""Uvicorn with an accept loop of our own. That of asyncio takes sockets until no file can be opened."""

import asyncio
import logging
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from roadboard.limits import KIB
from roadboard_server.settings import Settings
from roadboard_web.connections.capacity import claim_capacity, free_memory, make_room
from roadboard_web.connections.connection import STATE_KEY, Connection
from roadboard_web.connections.request_timing import Paced
from roadboard_web.connections.timeouts import KEEP_ALIVE_SECONDS, Awaited

_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 0.02
_REPORT_SECONDS = 10
_UNSENT_BYTES = 128 * KIB
_TCP_NOTSENT_LOWAT = 25  # Linux's number. The Python of conda-forge lacks the name.

_log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        listener: socket.socket,
        shutdown_seconds: int,
        on_stop: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_stop` is called before the last requests are waited for."""
        config = uvicorn.Config(
            Paced(app, settings),
            ws="none",  # An upgrade would take the socket out of our sight.
            log_config=None,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=shutdown_seconds,
        )
        super().__init__(config)
        self._settings, self._listener, self._on_stop = settings, listener, on_stop
        self._capacity = claim_capacity()
        self._connections: set[Connection] = set()
        self._displaced = 0
        # asyncio sets this only on sockets of its own making, and without it each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Or the kernel takes megabytes of an answer, and a slow reader looks like one that has stopped.
        listener.setsockopt(socket.IPPROTO_TCP, _TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        listener.setblocking(False)
        listener.listen(config.backlog)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])

    async def main_loop(self) -> None:
        with self._listener:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(each) for each in (self._accept(), self._watch(), self._report())]
                await super().main_loop()
                self._on_stop()
                for task in tasks:
                    task.cancel()

    async def _accept(self) -> None:
        starting: set[asyncio.Task[None]] = set()  # The loop holds its tasks only weakly.
        while True:
            try:
                client, address = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError as error:
                _log.warning("A connection could not be accepted: %s", error)
                await asyncio.sleep(_WATCH_SECONDS)
                continue
            while len(self._connections) >= self._capacity:
                self._displaced += (dropped := make_room(self._connections))
                await asyncio.sleep(0 if dropped else _RETRY_SECONDS)
            connection = Connection(address[0], self._make_http, self._connections.discard)
            self._connections.add(connection)
            starting.add(task := asyncio.create_task(self._start(connection, client)))
            task.add_done_callback(starting.discard)
            # Or one process would take the whole of a burst, and serve nobody meanwhile.
            await asyncio.sleep(0)

    async def _start(self, connection: Connection, client: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client)
        except OSError:  # The client has already gone.
            self._connections.discard(connection)
            client.close()

    def _make_http(self, connection: Connection) -> asyncio.Protocol:
        make: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        state = {**self.lifespan.state, STATE_KEY: connection}
        return make(config=self.config, server_state=self.server_state, app_state=state)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            self._displaced += free_memory(self._connections)
            for connection in list(self._connections):
                wait = connection.current_wait()
                # A body is timed by its request, which can say why it gives up.
                if wait is None or wait.awaited in (Awaited.BODY, Awaited.UPLOAD):
                    continue
                if wait.lag > wait.awaited.patience(self._settings):
                    connection.drop()

    async def _report(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            if self._displaced:
                _log.warning("The server was full, and dropped %d slow connections", self._displaced)
                self._displaced = 0
