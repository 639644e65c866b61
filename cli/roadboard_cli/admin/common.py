"""What the admin commands share."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from roadboard import RoadboardError
from roadboard.util.problems import printable
from roadboard_cli.site_loader import configured_site

if TYPE_CHECKING:
    from roadboard_server.challenges.models import Split
    from roadboard_server.organizing.desk import Desk

Email = Annotated[str, Argument(metavar="EMAIL")]
Slug = Annotated[str, Argument(metavar="CHALLENGE")]
SplitPath = Annotated[str, Argument(metavar="CHALLENGE/SPLIT")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@contextmanager
def desk_for(slug: str, *, changes: bool = True) -> Iterator[Desk]:
    with configured_site() as site:
        from roadboard_server.challenges.audit import Machine
        from roadboard_server.organizing.desk import changing, reading

        with (changing if changes else reading)(site, Machine.HOST, slug) as desk:
            yield desk


def slug_and_name(path: str) -> tuple[str, str]:
    slug, _, name = path.partition("/")
    if not name or "/" in name:
        raise RoadboardError(f'"{path}" names no split. Give CHALLENGE/SPLIT.')
    return slug, name


@contextmanager
def desk_and_split(path: str) -> Iterator[tuple[Desk, Split]]:
    slug, name = slug_and_name(path)
    with desk_for(slug) as desk:
        yield desk, desk.split(name)


def print_rows(rows: Iterable[Iterable[object]]) -> None:
    for row in rows:
        print(*(printable(str(cell), 2000) for cell in row), sep="\t")


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))
