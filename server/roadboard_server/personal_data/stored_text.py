"""Rewrites addresses wherever the database holds text. A new table or column is covered without more ado."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.redaction import Rewrite, rewritten
from roadboard_server.database import ModelJson, PlainText
from roadboard_server.tables import metadata
from roadboard_server.text import without_email_addresses

_OF_OTHERS = {"users", "address_changes"}
"""Their addresses are other people's."""
_SCORES = {"evaluations.classes", "evaluations.sequences", "evaluations.details"}
"""They are large, and no one's words."""
_NAMES = {
    *("name", "folded_name", "team_name", "mention", "method", "award", "own_award", "final_awards"),
    *("metric", "metrics", "intervals", "counts", "rule", "facts", "frozen_view", "private_part"),
}
"""The team Vision@ETH and the metric FPR@95 are no addresses, although an account can be so called."""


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
        own_rewrite = partial(_in_name, rewrite) if column.name in _NAMES else rewrite
        for value, *ids in session.execute(rows).all():
            if (new := rewritten(value, own_rewrite)) != value:
                is_it = (part == id_ for part, id_ in zip(key, ids, strict=True))
                session.execute(column.table.update().where(*is_it).values({column: sa.literal(new, kind)}))
                tables.add(column.table.name)
    return tables


def _in_name(rewrite: Rewrite, name: str) -> str:
    return name if without_email_addresses(name) == name else rewrite(name)
