"""`roadboard models`: the reference models."""

import typer

from roadboard_cli.models import listing, running, training

app = typer.Typer(no_args_is_help=True, help="List, train and run the reference models.")
app.command("list")(listing.list_models)
app.command()(training.train)
app.command()(running.run)
