"""Joins the commands, and turns bad input into a message and exit status 1."""

import errno
import io
import sys
from typing import Annotated

import typer

from roadboard import RoadboardError
from roadboard.plain_text import one_line
from roadboard_cli import admin, client_commands, models, server_commands
from roadboard_cli.local import (
    compare_command,
    import_command,
    pack_command,
    score_command,
    table_command,
    warm_up_command,
)
from roadboard_cli.track_options import ImportCommand

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
app.command("import", cls=ImportCommand)(import_command.import_labels)
app.command()(score_command.score)
app.command()(compare_command.compare)
app.command()(table_command.table)
app.command()(pack_command.pack)
app.command()(warm_up_command.warm_up)
app.command()(client_commands.login)
app.command()(client_commands.check)
app.command()(client_commands.submit)
app.command()(client_commands.download)
app.command()(client_commands.download_truth)
app.command()(server_commands.demo)
app.command()(server_commands.serve)
app.command()(server_commands.worker)
app.add_typer(models.app, name="models")
app.add_typer(admin.app, name="admin")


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
