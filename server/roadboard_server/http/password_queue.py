"""Requests that hash a password wait here, without a thread, so that they take none from pages."""

import asyncio
from collections.abc import AsyncIterator
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from roadboard_server.accounts.passwords import HASHES_AT_ONCE
from roadboard_server.http.dependencies import ClientNetwork


class PasswordQueue:
    def __init__(self) -> None:
        self.threads = asyncio.Semaphore(2 * HASHES_AT_ONCE)
        self.networks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def _take_turn(request: Request, network: ClientNetwork) -> AsyncIterator[None]:
    """Each network has one place in the queue, however much it sends."""
    turns: PasswordQueue = request.app.state.hashing_turns
    own_place = turns.networks.setdefault(network, asyncio.Lock())
    async with own_place, turns.threads:
        yield


HASHES_A_PASSWORD = [Depends(_take_turn, scope="function")]
"""For a route's `dependencies`."""
