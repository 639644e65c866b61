"""Rewrites addresses wherever the database holds text. A new table or column is covered without more ado."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.redaction import Rewrite, rewritten
from roadboard_server.database import ModelJson, PlainText
from roadboard_server.tables import metadata

_OF_OTHERS = {"users", "address_changes"}
"""Their addresses are other people's."""
_SCORES = {"evaluations.classes", "evaluations.sequences", "evaluations.details"}
"""They are large, and no one's words."""


def text_columns() -> list[sa.Column[Any]]:
    return [
        column
        for table in metadata.sorted_tables
        if table.name not in _OF_OTHERS
        for column in table.columns
        if isinstance(column.type, PlainText | sa.Text | ModelJson | sa.JSON) and str(column) not in _SCORES
    ]


def rewrite_columns(session: Session, columns: Iterable[sa.Column[Any]], rewrite: Rewrite) -> set[str]:
    """Returns the names of the tables that changed. Rows that the session has loaded are then outdated."""
    session.flush()
    tables = set()
    for column in columns:
        kind = sa.JSON() if isinstance(column.type, ModelJson) else column.type
        key = list(column.table.primary_key)
        rows = sa.select(sa.type_coerce(column, kind), *key).where(sa.cast(column, sa.Text).contains("@"))
        for value, *ids in session.execute(rows).all():
            if (new := rewritten(value, rewrite)) != value:
                is_it = (part == id_ for part, id_ in zip(key, ids, strict=True))
                session.execute(column.table.update().where(*is_it).values({column: sa.literal(new, kind)}))
                tables.add(column.table.name)
    return tables
