"""Requests to one site, with its refusals as exceptions."""

import re
import time
from collections.abc import Callable
from json import JSONDecodeError
from typing import Any, TypeVar

import httpx

from roadboard.errors import RoadboardError, SiteError
from roadboard.util.problems import printable

Answer = TypeVar("Answer")

_LONGEST_PAUSE_SECONDS = 15


def site_address(text: str) -> str:
    """The scheme, host and port of any address on the site. Without a scheme, only loopback gets HTTP."""
    text = text.strip()
    if "://" not in text:
        text = f"{'http' if re.match(r'(localhost|127[.]0[.]0[.]1)([:/]|$)', text) else 'https'}://{text}"
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return f"{url.scheme}://{url.netloc.decode()}"
    except httpx.InvalidURL:
        pass
    raise RoadboardError(f"{text} is not a site's address, such as https://board.example.org.")


class Connection:
    def __init__(
        self, url: str, token: str | None, patience: float, on_trouble: Callable[[str], None]
    ) -> None:
        self.url = site_address(url)
        if token and not re.fullmatch(r"[!-~]+", token):
            raise RoadboardError("This is no API token. Copy it again, whole.")
        self._patience = patience
        self._on_trouble = on_trouble
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(120, connect=15),
        )

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self.checked(self.http.request(method, path, **options))
        except httpx.TransportError as error:
            raise self.unreachable(error) from None

    def json(self, method: str, path: str, **options: Any) -> Any:
        try:
            return self.request(method, path, **options).json()
        except (JSONDecodeError, UnicodeDecodeError):
            raise RoadboardError(f"{self.url} does not answer as a Roadboard site does.") from None

    def checked(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        response.read()
        message = f"{self.url} answered with status {response.status_code}."
        if response.has_redirect_location:
            message += f" It points to {response.headers['location']}: log in there."
        elif response.headers.get("content-type") == "application/problem+json" and response.content:
            message = response.json()["detail"]
        if response.status_code == httpx.codes.UNAUTHORIZED and response.request.url.path != "/api/v1/tokens":
            message = f"You are not logged in to {self.url}, or your token is revoked. Run `roadboard login`."
        raise SiteError(
            "\n".join(printable(line, 2000) for line in message.splitlines()), response.status_code
        )

    def unreachable(self, error: Exception) -> SiteError:
        return SiteError(f"{self.url} cannot be reached: {str(error) or type(error).__name__}", None)

    def with_retries(self, attempt: Callable[[], Answer]) -> Answer:
        """Tries again while the trouble may pass, as when the site restarts."""
        give_up_at, pause = None, 0.25
        while True:
            try:
                return attempt()
            except SiteError as error:
                give_up_at = give_up_at or time.monotonic() + self._patience
                if not error.is_retryable or time.monotonic() > give_up_at:
                    raise
                self._on_trouble(f"{error} Trying again.")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
