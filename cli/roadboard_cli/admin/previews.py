"""Makes a command say what it would change, and ask on a terminal."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from typer import Option

from roadboard import RoadboardError
from roadboard.util.problems import printable
from roadboard_cli.site_loader import configured_settings

if TYPE_CHECKING:
    from roadboard_server.previews.consequences import ActionPreview

_OPTIONS = {
    "dry_run": Annotated[bool, Option("--dry-run", help="Print the consequences, and change nothing.")],
    "yes": Annotated[bool, Option("--yes", "-y", help="Accept the consequences without being asked.")],
}


def previewed(command: Callable[..., None]) -> Callable[..., None]:
    """The command must do its work in one transaction, and print only after that. It may run repeatedly.

    One that declares `dry_run` itself is given it, to print more.
    """
    signature = inspect.signature(command)

    @functools.wraps(command)
    def run(*, dry_run: bool, yes: bool, **arguments: Any) -> None:
        own = {"dry_run": dry_run} if "dry_run" in signature.parameters else {}
        _run(functools.partial(command, **arguments, **own), dry_run, yes)

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=kind)
        for name, kind in _OPTIONS.items()
        if name not in signature.parameters
    ]
    vars(run)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *added])
    run.__annotations__ = _OPTIONS | command.__annotations__
    return run


def _run(command: Callable[[], None], is_dry_run: bool, yes: bool) -> None:
    configured_settings()  # It explains a missing server extra.
    from roadboard_server.challenges.watching import watched_by
    from roadboard_server.previews.consequences import ANYTHING, NOTHING
    from roadboard_server.previews.trials import NotDone, Trial

    def tell(preview: ActionPreview) -> None:
        if preview.digest not in (NOTHING, confirmed):
            _print(preview, sys.stderr)

    may_ask = sys.stdin.isatty() and sys.stdout.isatty()
    confirmed = ANYTHING if yes else NOTHING if may_ask else None
    while True:
        try:
            with watched_by(Trial(None, is_dry_run, confirmed, tell)):
                return command()
        except NotDone as stop:  # No lock is held while someone makes up their mind.
            preview = stop.preview
        if is_dry_run:
            _print(preview, sys.stdout)
            return print("This was a dry run, so nothing was changed.")
        if not may_ask:
            _print(preview, sys.stderr)
            raise RoadboardError("Nothing was changed. To go ahead all the same, add --yes.")
        if confirmed != NOTHING:
            print("The consequences have changed in the meantime.")
        _print(preview, sys.stdout)  # Standard error may go to a file, where no one sees the question.
        typer.confirm("Go ahead?", abort=True)
        confirmed = preview.digest


def _print(preview: ActionPreview, file: TextIO) -> None:
    for sentence in preview.sentences or ["No leaderboard and no final submission would change."]:
        print(printable(sentence, 4000), file=file)
