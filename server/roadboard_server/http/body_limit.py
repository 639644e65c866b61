"""Bounds request bodies. FastAPI reads JSON and forms into memory before it checks who is asking."""

from fastapi import HTTPException, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadboard.limits import KIB, readable_size

SMALL_BODY_BYTES = 64 * KIB


def lift_body_limit(request: Request) -> None:
    """For a route that streams its body under a limit of its own."""
    request.state.streams_body = True


def is_streamed(scope: Scope) -> bool:
    return "streams_body" in scope.get("state", {})


class BodyLimit:
    """Starlette's own answers in plain text, where the API promises problem details."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope.setdefault("state", {})  # Now, so that copies of the scope share it.
        size = 0

        async def receive_within_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > SMALL_BODY_BYTES and not is_streamed(scope):
                raise HTTPException(
                    413, f"This request's body may be at most {readable_size(SMALL_BODY_BYTES)}."
                )
            return message

        await self._app(scope, receive_within_limit, send)
