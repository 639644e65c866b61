"""Writes a table as GitHub's Markdown."""

import re
from collections.abc import Sequence

from roadboard.plain_text import one_line
from roadboard.tables.columns import Column

# An underscore inside a word is no markup. A colon or a dot could make a link or an emoji of a name.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def markdown_table(columns: Sequence[Column], caption: str) -> str:
    """Markdown has no headings over several columns, so each heading repeats its group."""
    headings = [_escaped(f"{each.group} {each.heading}") for each in columns]
    cells = (
        [
            f"**{_escaped(cell)}**" if row in each.best else _escaped(cell)
            for row, cell in enumerate(each.cells)
        ]
        for each in columns
    )
    rows = [headings, [":--" if each.is_text else "--:" for each in columns], *zip(*cells, strict=True)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + f"\n{_escaped(caption)}\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
