"""Deletes a row with all that depends on it. It follows the foreign keys, so a new table needs no code."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.tables import metadata

Rows = dict[sa.Table, sa.ColumnElement[bool]]
"""Which rows of each table. A table comes after those that it points at."""

_IDS_AT_ONCE = 10_000


def with_dependents(root: sa.Table, is_it: sa.ColumnElement[bool]) -> Rows:
    rows = {root: is_it}
    for table in metadata.sorted_tables:
        links = [
            key.parent.in_(_values(rows, key.column))
            for key in table.foreign_keys
            if key.column.table in rows and key.ondelete != "SET NULL"
        ]
        if links and table is not root:
            rows[table] = sa.or_(*links)
    return rows


def pointed_at(session: Session, rows: Rows, target: sa.Table) -> set[int]:
    """The ids of the rows of another table that these point at."""
    keys = (key for table in rows for key in table.foreign_keys if key.column.table is target)
    return {id_ for key in keys for id_ in session.scalars(_values(rows, key.parent)) if id_ is not None}


def delete_rows(session: Session, rows: Rows) -> None:
    for table, condition in reversed(rows.items()):
        session.execute(table.delete().where(condition))


def in_batches(column: sa.ColumnElement[int], ids: set[int]) -> Iterable[sa.ColumnElement[bool]]:
    """A statement takes only so many values."""
    ordered = sorted(ids)
    return (column.in_(ordered[n : n + _IDS_AT_ONCE]) for n in range(0, len(ordered), _IDS_AT_ONCE))


def delete_if_unused(session: Session, table: sa.Table, ids: set[int]) -> None:
    keys = [
        key for other in metadata.sorted_tables for key in other.foreign_keys if key.column.table is table
    ]
    used = (sa.select(key.parent).where(key.parent.is_not(None)) for key in keys)
    is_unused = [table.c.id.not_in(each) for each in used]
    session.execute(table.delete().where(table.c.id.in_(ids), *is_unused))


def _values(rows: Rows, column: sa.Column[int]) -> sa.Select[int]:
    return sa.select(column).where(rows[column.table]).correlate(None)
