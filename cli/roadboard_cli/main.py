"""Joins the commands, and turns bad input into a message and exit status 1."""

import errno
import io
import sys
from typing import Annotated

import typer

from roadboard import RoadboardError
from roadboard.plain_text import one_line
from roadboard_cli.commands import APP_OPTIONS, LazyGroup
from roadboard_cli.short_runs import prepare_for_a_short_run

_LONG_RUNNING = {"demo", "serve", "worker", "models"}

app = typer.Typer(cls=LazyGroup, no_args_is_help=True, **APP_OPTIONS)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("roadboard"))
        raise typer.Exit


@app.callback()
def _roadboard(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Score driving-video segmentation, and host leaderboards for it."""


def main() -> None:
    if _LONG_RUNNING.isdisjoint(sys.argv[1:2]):
        prepare_for_a_short_run()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A method's name must not cost the scores.
    try:
        app(prog_name="roadboard")
    except RoadboardError as error:
        sys.exit(str(error))
    except UnicodeEncodeError:
        sys.exit("An argument is not UTF-8 text.")
    except OSError as error:
        if error.errno == errno.ENOSPC:
            sys.exit("The disk is full.")
        if error.filename is None:
            raise
        sys.exit(one_line(f"{error.filename}: {error.strerror}."))
