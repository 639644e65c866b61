"""`roadboard models`: the reference models."""

import typer

from roadboard_cli.models import convert_command, list_command, run_command, train_command

app = typer.Typer(no_args_is_help=True, help="List, convert, train and run the reference models.")
app.command("list")(list_command.list_models)
app.command()(convert_command.convert)
app.command()(train_command.train)
app.command()(run_command.run)
