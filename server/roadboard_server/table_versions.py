"""Each table has a version, which every transaction that changes it replaces.

Tables are found by their names in the SQL that is run, so no query and no change has to declare any.
"""

import re
import secrets
from dataclasses import dataclass, field

import sqlalchemy as sa

Versions = dict[str, str]
"""By table. One that was never changed has none. They are random, so a restored database repeats none."""

_UNVERSIONED = {
    *("jobs", "workers", "uploads", "reservations", "upload_addresses", "arrivals"),
    *("users", "tokens", "invitations", "letters", "rate_events", "identities", "device_logins"),
}
"""They are written often or by strangers, and no visitor is shown them."""
_CLOCKS = {"clock_timestamp", "current_timestamp", "now"}
_CHANGE = re.compile(r"(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)")
_REPLACE = sa.text(
    "INSERT INTO table_versions (name, version) VALUES (:name, :version) "
    "ON CONFLICT (name) DO UPDATE SET version = excluded.version"
)


@dataclass
class Use:
    """What was read, or what was changed."""

    statements: set[str] = field(default_factory=set)
    parts: set[str] = field(default_factory=set)
    """Values that have a version of their own, because they change far more often than their table."""


class TableVersions:
    def __init__(self, metadata: sa.MetaData) -> None:
        self._tables = metadata.tables
        sa.Table(
            "table_versions",
            metadata,
            sa.Column("name", sa.Text, primary_key=True),
            sa.Column("version", sa.Text, nullable=False),
        )

    def read(self, connection: sa.Connection) -> Versions:
        return dict(connection.exec_driver_sql("SELECT name, version FROM table_versions").all())

    def replace(self, connection: sa.Connection, tables: set[str]) -> None:
        """Others wait for these rows until the commit. All take them in one order, so none can deadlock."""
        connection.execute(
            _REPLACE, [{"name": name, "version": secrets.token_hex(12)} for name in sorted(tables)]
        )

    def read_by(self, reads: Use) -> set[str] | None:
        """None if the rows can change while every version stays."""
        words = {word for statement in reads.statements for word in re.findall(r"\w+", statement.lower())}
        return None if words & (_UNVERSIONED | _CLOCKS) else (words & self._tables.keys()) | reads.parts

    def changed_by(self, writes: Use) -> set[str]:
        """A statement of an unknown form counts as a change to all."""
        changed = set(writes.parts)
        for statement in (each for each in writes.statements if not each.startswith("SELECT")):
            if not (target := _CHANGE.match(statement)) or target[1] not in self._tables:
                return self._tables.keys() - _UNVERSIONED
            changed |= self._with_cascades(target[1]) if statement.startswith("DELETE") else {target[1]}
        return changed - _UNVERSIONED

    def _with_cascades(self, name: str) -> set[str]:
        links = [key for table in self._tables.values() for key in table.foreign_keys if key.ondelete]
        names = {name}
        while more := {key.parent.table.name for key in links if key.column.table.name in names} - names:
            names |= more
        return names
