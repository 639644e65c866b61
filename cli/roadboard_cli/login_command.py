"""`roadboard login`."""

import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

import roadboard
from roadboard.util.problems import printable


def login(
    url: Annotated[str, Argument(metavar="URL", help="The site's address.")],
    email: Annotated[
        str, Option(metavar="EMAIL", help="Your account's e-mail address. By default it is asked for.")
    ] = "",
    with_token: Annotated[
        bool, Option("--with-token", help="Log in with an API token instead of a password.")
    ] = False,
    browser: Annotated[
        bool,
        Option(
            "--browser", help="Log in without a password, by entering a code in a browser on any machine."
        ),
    ] = False,
) -> None:
    """Log in to a site, so that later commands can use it.

    It asks for your password or API token. Without a terminal, it reads that from standard input. If you have
    no password, leave the answer empty or give `--browser`, which also works over ssh. It then keeps a token
    in `~/.config/roadboard/tokens.json`, which only you can read.
    """
    if browser and (email or with_token):
        raise roadboard.RoadboardError("--browser goes with neither --email nor --with-token.")
    if with_token:
        client = roadboard.Client.login(url, token=_secret("API token").strip())
    elif not browser and (credentials := _ask_for_credentials(email)):
        client = roadboard.Client.login(url, *credentials)
    else:
        client = roadboard.Client.login(url, show_code=lambda text: print(text, flush=True))
    print(f"Logged in to {client.url} as {printable(client.account()['email'])}.")


def _ask_for_credentials(email: str) -> tuple[str, str] | None:
    """None if the person chooses the browser instead."""
    if not sys.stdin.isatty():
        if not email:
            raise roadboard.RoadboardError(
                "Give --email or --with-token, and the secret on standard input. Or give --browser."
            )
        return email, _secret("Password")
    options: dict[str, Any] = {"default": "", "show_default": False}
    email = email or typer.prompt("E-mail address (empty to use a browser)", **options).strip()
    password = email and typer.prompt("Password (empty to use a browser)", hide_input=True, **options)
    return (email, password) if password else None


def _secret(name: str) -> str:
    return (
        str(typer.prompt(name, hide_input=True))
        if sys.stdin.isatty()
        else sys.stdin.readline().rstrip("\r\n")
    )
