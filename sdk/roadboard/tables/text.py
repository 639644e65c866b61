"""Writes a table for a terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from roadboard.plain_text import one_line
from roadboard.tables.columns import Column, groups_of, side_by_side

_GAP = "  "


def text_table(names: Sequence[Column], figures: Sequence[Column], width: int, bold: bool = False) -> str:
    """The best figures get a star, and with `bold` the terminal's bold. Wider tables continue below."""
    parts = side_by_side(names, figures, lambda columns: cell_len(_lines(columns, False)[2]) <= width)
    return "\n".join("\n".join(filter(None, _lines(part, bold))) + "\n" for part in parts)


def paragraph(text: str, width: int) -> str:
    return textwrap.fill(one_line(text), width, break_on_hyphens=False) + "\n"


def _lines(columns: Sequence[Column], bold: bool) -> list[str]:
    """The groups, the headings, a rule and the rows."""
    blocks = []
    for group, members in groups_of(columns):
        lines = list(map(_GAP.join, zip(*(_cells(each, bold) for each in members), strict=True)))
        title, used = one_line(group), cell_len(lines[0])
        room = max(used, cell_len(title))
        heading, *rows = (" " * (room - used) + line for line in lines)
        over = f"{title} {'─' * room}"[: len(title) + room - cell_len(title)] if title else " " * room
        blocks.append([over, heading, "─" * room, *rows])
    return [_GAP.join(row).rstrip() for row in zip(*blocks, strict=True)]


def _cells(column: Column, bold: bool) -> list[str]:
    heading, *cells = map(one_line, (column.heading, *column.cells))
    if column.best:
        cells = [cell + ("*" if row in column.best else " ") for row, cell in enumerate(cells)]
    width = max(map(cell_len, (heading, *cells)))
    lines = []
    for row, text in enumerate((heading, *cells), start=-1):
        padding = " " * (width - cell_len(text))
        shown = f"\x1b[1m{text}\x1b[0m" if bold and row in column.best else text
        lines.append(shown + padding if column.is_text else padding + shown)
    return lines
