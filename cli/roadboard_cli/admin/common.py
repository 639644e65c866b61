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
    from roadboard_server.organizing.context import OrganizerContext

Email = Annotated[str, Argument(metavar="EMAIL", help="The account's e-mail address.")]
Slug = Annotated[str, Argument(metavar="CHALLENGE", help="The challenge's slug, such as `pvps`.")]
SplitPath = Annotated[
    str,
    Argument(
        metavar="CHALLENGE/SPLIT", help="The challenge's slug and the split's name, such as `pvps/test`."
    ),
]
TeamOption = Annotated[
    str | None, Option(metavar="NAME", help="The team's name. Give either this or `--entry`.")
]
EntryOption = Annotated[str | None, Option(metavar="ID", help="The id of one submission.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


@contextmanager
def organizer_context(slug: str, *, changes: bool = True) -> Iterator[OrganizerContext]:
    with configured_site() as site:
        from roadboard_server.challenges.audit import SystemActor
        from roadboard_server.organizing.context import organizer_read
        from roadboard_server.organizing.transactions import organizer_write

        with (organizer_write if changes else organizer_read)(site, SystemActor.HOST, slug) as context:
            yield context


def slug_and_name(path: str) -> tuple[str, str]:
    slug, _, name = path.partition("/")
    if not name or "/" in name:
        raise RoadboardError(f'"{path}" names no split. Give CHALLENGE/SPLIT.')
    return slug, name


@contextmanager
def context_and_split(path: str) -> Iterator[tuple[OrganizerContext, Split]]:
    slug, name = slug_and_name(path)
    with organizer_context(slug) as context:
        yield context, context.split(name)


def print_rows(rows: Iterable[Iterable[object]]) -> None:
    for row in rows:
        print(*(printable(str(cell), 2000) for cell in row), sep="\t")


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))
