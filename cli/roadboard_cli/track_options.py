"""Makes the installed tracks' formats and settings part of `roadboard import`."""

from inspect import Parameter, Signature
from types import GenericAlias
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from roadboard.errors import RoadboardError

SETTINGS = "roadboard.settings"
"""The key in the context's `meta` of the settings that were given."""


class ImportCommand(TyperCommand):
    """Loads the tracks only when its parameters are asked for, since they load NumPy."""

    _arguments: tuple[str, ...] = ()
    _all_params: list[Any] | None = None

    @property
    def params(self) -> list[Any]:
        if self._all_params is None:
            from roadboard.tracks.registry import import_formats

            self._own_params[0].help = f"One of {', '.join(f'`{name}`' for name in import_formats())}."
            self._all_params = [*self._own_params, *_as_params(self._options())]
        return self._all_params

    @params.setter
    def params(self, params: list[Any]) -> None:
        self._own_params = params

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._arguments, self._all_params = tuple(args), None
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        settings: dict[str, Any] = {}
        given: dict[str, str] = {}
        for name, (_, setting) in self._options().items():
            value = ctx.params.pop(_parameter_name(name))
            if value is None or (setting.parse is bool and not value):
                continue
            # Only the last one would count.
            uses = [each for each in self._arguments if each.partition("=")[0] == _flag(name)]
            if len(uses) > 1 and setting.parse is not bool:
                raise RoadboardError(f"Give {_flag(name)} only once, as {_flag(name)} {setting.metavar}.")
            if given.setdefault(setting.name, name) != name:
                raise RoadboardError(f"Give {_flag(given[setting.name])} or {_flag(name)}, not both.")
            settings[setting.name] = value if name == setting.name else False
        ctx.meta[SETTINGS] = settings
        return super().invoke(ctx)

    def _options(self) -> dict[str, tuple[str, Any]]:
        """Each one's track and `Setting`. Where tracks share an option, the named format's track has it."""
        from roadboard.tracks.registry import import_formats, installed_tracks

        tracks, formats = installed_tracks(), import_formats()
        formats |= {f"{name}:{own}": track for name, track in tracks.items() for own in track.import_formats}
        named = [formats[argument] for argument in self._arguments if argument in formats]
        options: dict[str, tuple[str, Any]] = {}
        for track in (*named, *tracks.values()):
            for setting in track.settings:
                for name in (setting.name, *(setting.opposite or ())[:1]):
                    options.setdefault(name, (track.name, setting))
        return options


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _parameter_name(name: str) -> str:
    """A setting may be named like a Python keyword, such as `lambda`."""
    return f"setting_{name}"


def _as_params(options: dict[str, tuple[str, Any]]) -> list[Any]:
    """Typer makes options only from a function's signature, so this gives it one."""
    parameters = []
    for name, (track, setting) in options.items():
        is_flag = setting.parse is bool
        option = typer.Option(
            _flag(name),
            help=setting.help if name == setting.name else setting.opposite[1],
            parser=None if is_flag else setting.parse,
            metavar=None if is_flag else setting.metavar,
            rich_help_panel=f"Settings of the {track} track",
        )
        kind = str if setting.count == 1 else GenericAlias(tuple, (str,) * setting.count)
        annotation = Annotated[bool, option] if is_flag else Annotated[kind | None, option]
        default = False if is_flag else None
        parameters.append(
            Parameter(_parameter_name(name), Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )

    def command() -> None: ...

    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    app = typer.Typer(add_completion=False)
    app.command()(command)
    return list(typer.main.get_command(app).params)
