"""Answers a repeated view with 304."""

import hashlib

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class ETags:
    """The tag is a hash of the body, so it can tell no one anything that the body does not."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self._app(scope, receive, send)
        known = [
            tag.strip().removeprefix("W/") for tag in Headers(scope=scope).get("If-None-Match", "").split(",")
        ]
        held: Message | None = None

        async def send_tagged(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start" and message["status"] == 200:
                held = message
                return
            if held:
                start, held = held, None
                headers = MutableHeaders(scope=start)
                if "body" in message and not message.get("more_body") and "ETag" not in headers:
                    headers["ETag"] = f'"{hashlib.sha256(message["body"]).hexdigest()[:32]}"'
                    if headers["ETag"] in known:
                        del headers["Content-Length"], headers["Content-Type"]
                        start["status"], message = 304, {**message, "body": b""}
                await send(start)
            await send(message)

        return await self._app(scope, receive, send_tagged)
