"""Sends a body in as few bytes as the client allows: as 304 if it has it already, or else compressed."""

import hashlib
import re
from functools import cached_property

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from isal import igzip
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadboard.limits import KIB
from roadboard_server.accounts.tokens import SECRET_PATTERN
from roadboard_server.http.csrf import OWN_SOURCES
from roadboard_server.http.dependencies import SESSION_COOKIE

_TEXT_TYPES = ("text/", "application/json", "application/atom+xml", "image/svg+xml")
_SMALLEST_COMPRESSED = 512
_LARGEST_IN_THE_LOOP = 256 * KIB
_GZIP = re.compile(r"(?:^|,)\s*gzip\s*(?:;\s*q=(?!0\.?0*\s*(?:,|$))[\d.]+\s*)?(?:,|$)", re.IGNORECASE)


class Representations:
    """Of one 200 answer. Its ETag is a hash of the body, so it tells no one what the body does not."""

    def __init__(self, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
        self.body, self._headers = body, MutableHeaders(raw=list(headers))
        is_text = self._headers.get("Content-Type", "").startswith(_TEXT_TYPES)
        self._is_compressible = is_text and len(body) >= _SMALLEST_COMPRESSED
        if self._is_compressible:
            self._headers.add_vary_header("Accept-Encoding")
        self._tag = self._headers.get("ETag") or f'"{hashlib.sha256(body).hexdigest()[:32]}"'

    @cached_property
    def compressed(self) -> bytes:
        return bytes(igzip.compress(self.body, mtime=0))

    def response_to(self, scope: Scope) -> Response:
        asked, headers = Headers(scope=scope), self._headers.mutablecopy()
        compresses = self._is_compressible and _may_compress(scope, asked)
        headers["ETag"] = f"W/{self._tag}" if compresses else self._tag  # A strong tag names the very bytes.
        if self._tag in (tag.strip().removeprefix("W/") for tag in asked.get("If-None-Match", "").split(",")):
            del headers["Content-Length"], headers["Content-Type"]
            response = Response(status_code=304)
        elif compresses:
            del headers["Accept-Ranges"]
            headers.update({"Content-Encoding": "gzip", "Content-Length": str(len(self.compressed))})
            response = Response(self.compressed)
        else:
            response = Response(self.body)
        response.raw_headers = headers.raw
        return response


def _may_compress(scope: Scope, headers: Headers) -> bool:
    """Compressed sizes give a secret away to whoever can have it requested beside their guesses (BREACH)."""
    if not _GZIP.search(headers.get("Accept-Encoding", "")) or SECRET_PATTERN.search(scope["path"]):
        return False
    # Another site can make a browser send its cookies, but not a bearer token.
    return SESSION_COOKIE not in HTTPConnection(scope).cookies or headers.get("Sec-Fetch-Site") in OWN_SOURCES


class StaticText(StaticFiles):
    def is_not_modified(self, response_headers: Headers, request_headers: Headers) -> bool:
        """Left to `ChooseRepresentation`, since a 304 must have the ETag and Vary of the 200."""
        return False


def mark_as_represented(scope: Scope) -> None:
    """For a route that has chosen the representation itself."""
    scope["state"]["is_represented"] = True


class ChooseRepresentation:
    """For every GET whose answer comes in one piece. Downloads are streamed, and pass as they are."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self._app(scope, receive, send)
        state = scope.setdefault("state", {})
        held: Message | None = None

        async def send_chosen(message: Message) -> None:
            nonlocal held
            if message.get("status") == 200 and "is_represented" not in state:
                held = message
                return
            if held:
                start, held = held, None
                if "body" in message and not message.get("more_body"):
                    response = await _chosen(scope, start["headers"], message["body"])
                    start.update(status=response.status_code, headers=response.raw_headers)
                    message = {**message, "body": response.body}
                await send(start)
            await send(message)

        return await self._app(scope, receive, send_chosen)


async def _chosen(scope: Scope, headers: list[tuple[bytes, bytes]], body: bytes) -> Response:
    def choose() -> Response:
        return Representations(headers, body).response_to(scope)

    return choose() if len(body) <= _LARGEST_IN_THE_LOOP else await run_in_threadpool(choose)
