"""Setting cookies, and sealing them."""

import hmac
import json
from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from fastapi import Request, Response

from roadboard_server.accounts.sign_in_limits import KNOWN_FOR
from roadboard_server.times import utc_now

KNOWN_BROWSER_COOKIE = "roadboard_known"
"""It outlasts Sign out, and gives no access: only tries at the password that no stranger can use up."""


def mark_browser(request: Request, response: Response, marks: str) -> None:
    set_cookie(request, response, KNOWN_BROWSER_COOKIE, marks, KNOWN_FOR)


def set_cookie(request: Request, response: Response, name: str, value: str, life: timedelta) -> None:
    # A proxy may leave out X-Forwarded-Proto. A browser keeps no Secure cookie from any other plain address.
    is_public_https = request.app.state.site.settings.public_url == f"https://{request.headers.get('host')}"
    response.set_cookie(
        name,
        value,
        max_age=int(life.total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https" or is_public_https,
    )


def set_sealed_cookie(
    request: Request, response: Response, name: str, values: dict[str, Any], life: timedelta
) -> None:
    """The browser can neither read nor change it, and every server of the site can open it."""
    sealed = _cipher(request, name).encrypt_at_time(json.dumps(values).encode(), int(utc_now().timestamp()))
    set_cookie(request, response, name, sealed.decode(), life)


def sealed_cookie(request: Request, name: str, life: timedelta) -> dict[str, Any]:
    """Empty if it is missing, too old, or not this site's."""
    try:
        sealed, now = request.cookies.get(name, ""), int(utc_now().timestamp())
        return dict(
            json.loads(_cipher(request, name).decrypt_at_time(sealed, int(life.total_seconds()), now))
        )
    except (InvalidToken, ValueError):
        return {}


def _cipher(request: Request, name: str) -> Fernet:
    key = hmac.digest(request.app.state.site.secret_key, f"cookie {name}".encode(), "sha256")
    return Fernet(urlsafe_b64encode(key))
