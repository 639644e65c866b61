"""Keeps what visitors are shown, and sends it again for as long as nothing behind it has changed.

An answer can depend on the request, the database and the clock. A route sees no more of a visitor's request
than the key holds. Each view checks the versions of the tables that were read, and the readings of the clock.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from roadboard.limits import KIB, MIB
from roadboard_server.challenges.clock import ClockReadings, recorded_readings, still_hold
from roadboard_server.database import TABLE_VERSIONS, recorded_reads
from roadboard_server.http.dependencies import has_credentials
from roadboard_server.http.representations import Representations, mark_as_represented
from roadboard_server.table_versions import Versions

_MOST_BYTES = 64 * MIB
_BYTES_BESIDE_THE_BODY = 32 * KIB
"""For the headers, and for the splits that the readings hold."""

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass
class _Kept:
    answer: Representations
    size: int
    asked_at: int
    versions: dict[str, str | None]
    """Of the tables that it was made from."""
    readings: ClockReadings
    repeats: int = 0

    def has(self, versions: Versions) -> bool:
        return all(versions.get(table) == version for table, version in self.versions.items())


class VisitorCache:
    """One process's. Only its event loop uses it."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self.size, self._most_bytes = 0, most_bytes
        self._kept: dict[Hashable, _Kept] = {}
        self._turns: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def answer(self, request: Request, render: Handler) -> Response:
        site, scope = request.app.state.site, request.scope
        host = [(name, value) for name, value in scope["headers"] if name == b"host"][:1]
        key = scope["scheme"], *host, scope["path"], scope["query_string"]
        # First, so that an answer is never older than the versions that it is kept under.
        asked_at, versions = time.monotonic_ns(), await run_in_threadpool(site.db.versions)
        # Views that arrive together wait for one of them to do the work. A later view may have overtaken us.
        async with self._turns.setdefault(key, asyncio.Lock()):
            kept = self._kept.get(key)
            if kept and (kept.asked_at > asked_at or kept.has(versions)) and still_hold(kept.readings):
                kept.repeats += 1
            else:
                with recorded_reads() as reads, recorded_readings() as readings:
                    response = await render(Request({**scope, "headers": host, "client": None}))
                if not _is_the_same_for_all(response) or (tables := TABLE_VERSIONS.read_by(reads)) is None:
                    return response
                answer, size = await run_in_threadpool(_compressed, response)
                own_versions = {table: versions.get(table) for table in tables}
                kept = _Kept(answer, size + len(repr(key)), asked_at, own_versions, readings)
                self._keep(key, kept, versions)
        mark_as_represented(scope)
        return kept.answer.response_to(scope)

    def _keep(self, key: Hashable, new: _Kept, versions: Versions) -> None:
        """The outdated go first, then the least asked for. So made-up addresses displace each other."""
        if old := self._kept.pop(key, None):
            self.size -= old.size
        self._kept[key] = new
        self.size += new.size
        if self.size > self._most_bytes:
            worth = {each: (kept.has(versions), kept.repeats) for each, kept in self._kept.items()}
            for each in sorted(worth, key=worth.__getitem__):
                self.size -= self._kept.pop(each).size
                if self.size <= self._most_bytes:
                    break


def _is_the_same_for_all(response: Response) -> bool:
    return response.status_code == 200 and hasattr(response, "body") and "Set-Cookie" not in response.headers


def _compressed(response: Response) -> tuple[Representations, int]:
    """With the memory that it takes."""
    answer = Representations(response.raw_headers, bytes(response.body))
    return answer, len(answer.body) + len(answer.compressed) + _BYTES_BESIDE_THE_BODY


class CachedForVisitors(APIRoute):
    """A router's `route_class`. An answer that reads the time is reused only if it asks `by_the_clock`."""

    def get_route_handler(self) -> Handler:
        render = super().get_route_handler()

        async def handle(request: Request) -> Response:
            if request.method != "GET" or has_credentials(request):
                return await render(request)
            cache: VisitorCache = request.app.state.visitor_cache
            return await cache.answer(request, render)

        return handle
