"""Whether the models extra is installed, found out without importing any of it."""

from importlib.util import find_spec

from roadboard.errors import RoadboardError

_MODULES = ("torch", "transformers", "safetensors", "PIL")


def has_models_extra() -> bool:
    return all(map(find_spec, _MODULES))


def require_models_extra(what: str) -> None:
    if not has_models_extra():
        raise RoadboardError(
            f'{what} needs the models extra. In Roadboard\'s folder, run: pip install ".[models]"'
        )
