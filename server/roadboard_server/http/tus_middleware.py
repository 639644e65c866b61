"""What tus 1.0.0 asks of every request and response (https://tus.io/protocols/resumable-upload)."""

import base64
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadboard_server.errors import ServiceError, WrongProtocol
from roadboard_server.http.errors import describe, problem_response

VERSION = "1.0.0"
MEDIA_TYPE = "application/offset+octet-stream"

_PATHS = re.compile(r"/api/v1/(uploads/[^/]+|challenges/[^/]+/splits/[^/]+/uploads)")


def read_metadata(header: str) -> dict[str, str]:
    pairs = [pair.strip().partition(" ") for pair in header.split(",") if pair.strip()]
    try:
        metadata = {key: base64.b64decode(value.strip(), validate=True).decode() for key, _, value in pairs}
    except ValueError:
        raise ServiceError("Upload-Metadata must be pairs of a key and UTF-8 text in Base64.") from None
    if len(metadata) < len(pairs):
        raise ServiceError("Upload-Metadata has a key twice.")
    return metadata


class TusProtocol:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET" or not _PATHS.fullmatch(scope["path"]):
            return await self._app(scope, receive, send)

        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"Tus-Resumable": VERSION, "Tus-Version": VERSION, "Cache-Control": "no-store"}
                )
            await send(message)

        headers, app = Headers(scope=scope), self._app
        # A copy, since the server frames its answer by the method that it was sent.
        scope = {**scope, "method": headers.get("X-HTTP-Method-Override", scope["method"]).upper()}
        if scope["method"] != "OPTIONS" and headers.get("Tus-Resumable") != VERSION:
            app = problem_response(*describe(WrongProtocol(f"Send the header `Tus-Resumable: {VERSION}`.")))
        return await app(scope, receive, send_with_version)
