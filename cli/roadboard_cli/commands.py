"""The commands by name. Each is imported and built when it is asked for, so that none waits for the rest."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from roadboard_cli.track_options import ImportCommand

APP_OPTIONS: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": "markdown",
}
_PLACES = {
    "import": "local.import_command:import_labels",
    "score": "local.score_command:score",
    "compare": "local.compare_command:compare",
    "table": "local.table_command:table",
    "pack": "local.pack_command:pack",
    "warm-up": "local.warm_up_command:warm_up",
    "login": "login_command:login",
    "check": "client_commands:check",
    "submit": "client_commands:submit",
    "download": "client_commands:download",
    "download-sample": "client_commands:download_sample",
    "download-truth": "client_commands:download_truth",
    "demo": "server_commands:demo",
    "serve": "server_commands:serve",
    "worker": "server_commands:worker",
    "models": "models:app",
    "admin": "admin:app",
}


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module, _, attribute = _PLACES[name].partition(":")
        found = getattr(import_module(f"roadboard_cli.{module}"), attribute)
        parent = typer.Typer(**APP_OPTIONS)
        if isinstance(found, typer.Typer):
            parent.add_typer(found, name=name)
        else:
            parent.command(name, cls=ImportCommand if name == "import" else None)(found)
        return typer.main.get_group(parent).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


class LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _Commands()  # type: ignore[assignment]

    def list_commands(self, ctx: Any) -> list[str]:
        return list(self.commands)
