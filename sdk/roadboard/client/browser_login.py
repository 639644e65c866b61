"""Logging in by entering a code in a browser. Nothing listens on this machine, so it works over ssh."""

import time
from collections.abc import Callable

from roadboard.client.connection import Connection
from roadboard.util.problems import printable

_POLL_SECONDS = 2


def token_from_browser(connection: Connection, name: str, show: Callable[[str], None]) -> str:
    """Waits until the code is entered, or the site says that it has expired."""
    login = connection.json("POST", "/logins", json={"name": name})
    page = connection.url * login["link"].startswith("/") + login["link"]
    code = printable(login["code"])
    show(f"Open {printable(page, 300)} in a browser on any machine, and enter the code {code}")

    def ask() -> str | None:
        token: str | None = connection.json("POST", "/logins/token", json={"secret": login["secret"]})[
            "token"
        ]
        return token

    while not (token := connection.with_retries(ask)):
        time.sleep(_POLL_SECONDS)
    return token
