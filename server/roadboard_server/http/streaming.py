"""Large request bodies, which are streamed and never held in memory."""

from collections.abc import Callable
from typing import Any, TypeVar

import anyio.to_thread
from anyio.lowlevel import RunVar
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from roadboard.limits import MIB
from roadboard_server.errors import ServiceError, WrongMediaType
from roadboard_server.http.body_limit import lift_body_limit

Result = TypeVar("Result")

_THREADS = {"steps": 16, "writes": 2, "endings": 3}
"""Few write at once. The others then stop reading, so the event loop soon comes round to a page."""
_limiters: RunVar[dict[str, anyio.CapacityLimiter]] = RunVar("upload threads")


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
    return await anyio.to_thread.run_sync(function, *arguments, limiter=_limiter("steps"))


async def in_ending_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """For moving a whole file into the store, which may take minutes that no other step should wait for."""
    return await anyio.to_thread.run_sync(function, *arguments, limiter=_limiter("endings"))


def _limiter(kind: str) -> anyio.CapacityLimiter:
    if _limiters.get(None) is None:
        _limiters.set({name: anyio.CapacityLimiter(count) for name, count in _THREADS.items()})
    return _limiters.get()[kind]


async def copy_body(request: Request, write: Callable[[bytearray], None]) -> None:
    """`write` gets all that arrives, in batches and in a thread, so that it blocks no other request."""
    lift_body_limit(request)
    batch = bytearray()
    trouble: Exception | None = None
    try:
        async for chunk in request.stream():
            batch += chunk
            if len(batch) >= MIB:
                await anyio.to_thread.run_sync(write, batch, limiter=_limiter("writes"))
                batch = bytearray()
    except HTTPException as too_slow:
        trouble = too_slow
    except ClientDisconnect:
        trouble = ServiceError("The upload was cut off.")
    if batch:
        await anyio.to_thread.run_sync(write, batch, limiter=_limiter("writes"))
    if trouble:
        raise trouble
