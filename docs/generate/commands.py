"""The command reference, from the Typer app."""

import textwrap
from collections.abc import Iterator
from enum import EnumType
from itertools import groupby
from typing import Any
from unittest.mock import patch

import typer.main
from typer.core import TyperGroup, TyperOption

from docs.generate.markdown import WIDTH, blocks, default_text, render, sentences, table
from roadboard.tracks import registry
from roadboard_cli.main import app

_NO_BREAK = "\N{NO-BREAK SPACE}"


def page() -> str:
    # `roadboard import` has the formats and settings of whichever tracks are installed.
    tracks = registry.installed_tracks()
    ours = {name: track for name, track in tracks.items() if type(track).__module__.startswith("roadboard.")}
    with patch.object(registry, "installed_tracks", lambda: ours):
        return render("commands.md.jinja", dict(all_commands()), _section)


def all_commands() -> Iterator[tuple[str, Any]]:
    """Each command, with its name after `roadboard`. Typer does not export their type."""

    def below(command: Any, words: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        if isinstance(command, TyperGroup):
            for name, child in command.commands.items():
                yield from below(child, (*words, name))
        else:
            yield " ".join(words), command

    return below(typer.main.get_command(app), ())


def shown_parameters(command: Any) -> list[Any]:
    return [parameter for parameter in command.params if not parameter.hidden]


def _section(name: str, command: Any) -> str:
    parameters = shown_parameters(command)
    words = [_usage(parameter).replace(" ", _NO_BREAK) for parameter in parameters]
    usage = textwrap.wrap(
        sentences("roadboard", name, *words), WIDTH, subsequent_indent="    ", break_on_hyphens=False
    )
    tables = [
        table(
            (panel or "Argument or option", "Meaning"),
            [(f"`{_spelling(each)}`", sentences(each.help, default_text(each.default))) for each in group],
        )
        for panel, group in groupby(parameters, lambda parameter: parameter.rich_help_panel)
    ]
    return blocks(
        f"### roadboard {name}",
        "\n".join(["```text", *usage, "```"]).replace(_NO_BREAK, " "),
        command.help,
        *tables,
    )


def _spelling(parameter: Any) -> str:
    if not isinstance(parameter, TyperOption):
        return str(parameter.metavar)
    if parameter.is_flag:
        return " | ".join([*parameter.opts, *parameter.secondary_opts])
    kind = parameter.type_descriptor.annotation
    value = "|".join(kind) if isinstance(kind, EnumType) else parameter.name.upper()
    return f"{parameter.opts[0]} {parameter.metavar or value}"


def _usage(parameter: Any) -> str:
    spelling = _spelling(parameter)
    if parameter.required or not isinstance(parameter, TyperOption):
        return spelling
    return f"[{spelling}]{'...' * parameter.multiple}"
