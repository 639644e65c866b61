"""Writes CSV that a spreadsheet can open safely."""

import csv
import io
from collections.abc import Iterable


def csv_text(heading: list[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in (heading, *rows))
    return text.getvalue()


def _inert(cell: object) -> object:
    """Spreadsheets would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
