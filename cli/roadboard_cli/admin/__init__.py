"""`roadboard admin`: the organizers' powers for scripts, run where the site's settings are."""

import typer

from roadboard_cli.admin import (
    accounts,
    activity,
    announcements,
    challenges,
    finals,
    life,
    operations,
    personal_data,
    pictures,
    reset_links,
    teams,
)

app = typer.Typer(no_args_is_help=True, help="Manage accounts, challenges, teams and the site.")
for subject in (
    accounts,
    reset_links,
    personal_data,
    challenges,
    activity,
    announcements,
    finals,
    life,
    pictures,
    teams,
    operations,
):
    app.add_typer(subject.app)
