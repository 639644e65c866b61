"""Setting cookies."""

from datetime import timedelta

from fastapi import Request, Response

from roadboard_server.accounts.sign_in_limits import KNOWN_FOR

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
