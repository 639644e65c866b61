"""Large request bodies, which are streamed and never held in memory."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import Any, TypeVar

import anyio.to_thread
from anyio.lowlevel import RunVar
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from roadboard.limits import MIB
from roadboard_server.errors import ServiceError, WrongMediaType
from roadboard_server.http.body_limit import lift_body_limit
from roadboard_server.page_priority import PAGE_PRIORITY

Result = TypeVar("Result")

_THREADS = {"steps": 4, "endings": 3}
_WRITERS_NICENESS = 10
_limiters: RunVar[dict[str, anyio.CapacityLimiter]] = RunVar("upload threads")


def _lower_priority() -> None:
    if sys.platform == "linux":  # Elsewhere it would be that of the whole process.
        os.nice(_WRITERS_NICENESS)


_writers = ThreadPoolExecutor(2, "upload writer", _lower_priority)
"""Few write at once. The others then stop reading, so the event loop soon comes round to a page."""


def raw_body(media_type: str = "application/octet-stream") -> dict[str, Any]:
    """For `openapi_extra`."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": {"format": "binary"}}}}}


def byte_count(request: Request, header: str, default: str = "") -> int:
    text = request.headers.get(header, default)
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise ServiceError(f"The header {header} must be a number of bytes.")
    return int(text)


def require_raw(request: Request) -> None:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise WrongMediaType("Send the file as the raw body, not as a form: `curl -X POST -T FILE`.")


async def in_upload_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Uploads have threads of their own, so that however many wait on a disk or a lock, pages get theirs."""
    return await _in_thread("steps", function, *arguments)


async def in_ending_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """For moving a whole file into the store, which may take minutes that no other step should wait for."""
    return await _in_thread("endings", function, *arguments)


async def _in_thread(kind: str, function: Callable[..., Result], *arguments: Any) -> Result:
    return await anyio.to_thread.run_sync(_after_pages, function, *arguments, limiter=_limiter(kind))


def _after_pages(function: Callable[..., Result], *arguments: Any) -> Result:
    PAGE_PRIORITY.give_way()
    return function(*arguments)


def _limiter(kind: str) -> anyio.CapacityLimiter:
    if _limiters.get(None) is None:
        _limiters.set({name: anyio.CapacityLimiter(count) for name, count in _THREADS.items()})
    return _limiters.get()[kind]


async def copy_body(request: Request, write: Callable[[bytearray], None]) -> None:
    """`write` gets all that arrives, in batches and in a thread, while the next batch is received."""
    lift_body_limit(request)
    batches = _batches(request)
    async with aclosing(batches):
        receiving = asyncio.ensure_future(anext(batches, None))
        try:
            while batch := await receiving:
                receiving = asyncio.ensure_future(anext(batches, None))
                await asyncio.wrap_future(_writers.submit(_after_pages, write, batch))
        finally:  # A refusal must not wait for a client that may send no more.
            receiving.cancel()
            await asyncio.gather(receiving, return_exceptions=True)


async def _batches(request: Request) -> AsyncGenerator[bytearray]:
    """What came before a fault is given too, since a resumable upload keeps it."""
    batch = bytearray()
    trouble: Exception | None = None
    try:
        async for chunk in request.stream():
            batch += chunk
            if len(batch) >= MIB:
                yield batch
                batch = bytearray()
    except HTTPException as too_slow:
        trouble = too_slow
    except ClientDisconnect:
        trouble = ServiceError("The upload was cut off.")
    if batch:
        yield batch
    if trouble:
        raise trouble
