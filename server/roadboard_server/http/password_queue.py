"""Requests that hash a password wait here, without a thread, so that they take none from pages."""

import asyncio
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from roadboard_server.accounts.passwords import HASHES_AT_ONCE
from roadboard_server.http.dependencies import ClientNetwork, CurrentSite


class PasswordQueue:
    def __init__(self) -> None:
        self._threads: asyncio.Semaphore | None = None
        self.networks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def threads(self, processes: int) -> asyncio.Semaphore:
        """Each of several processes takes one at a time, or their hashes together would fill the cores."""
        self._threads = self._threads or asyncio.Semaphore(2 * HASHES_AT_ONCE if processes == 1 else 1)
        return self._threads


async def _take_turn(request: Request, network: ClientNetwork, site: CurrentSite) -> AsyncIterator[None]:
    """Each network has one place in the queue, however much it sends."""
    turns: PasswordQueue = request.app.state.hashing_turns
    own_place = turns.networks.setdefault(network, asyncio.Lock())
    async with own_place, turns.threads(site.settings.processes):
        yield


HASHES_A_PASSWORD = [Depends(_take_turn, scope="function")]
"""For a route's `dependencies`."""
