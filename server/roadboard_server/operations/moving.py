"""Copies one site into another that is empty, such as from one machine into a cluster."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.errors import RoadboardError
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Challenge
from roadboard_server.jobs.models import WorkerPresence
from roadboard_server.operations.cleaning import referenced_keys
from roadboard_server.rate_limits import RateEvent
from roadboard_server.secret_key import SecretKey
from roadboard_server.site import Site
from roadboard_server.tables import metadata

# The target's key names its store, and its processes may be running already.
_STAY_BEHIND = {each.__tablename__ for each in (SecretKey, WorkerPresence, RateEvent)}
_ROWS_AT_ONCE = 500


def require_unused(session: Session) -> None:
    if any(session.scalar(sa.select(model.id).limit(1)) for model in (User, Challenge)):
        raise RoadboardError(
            "This database already has accounts or challenges, and nothing is ever overwritten."
        )


def copy_site(source: Site, target: Site, scratch: Path) -> None:
    """The files first, and then all rows in one transaction, so that it can be repeated if it is cut off."""
    with source.db.read() as reading:
        for key in filter(source.blobs.exists, sorted(referenced_keys(reading))):
            with source.blobs.fetched(key, scratch) as file:
                target.blobs.put_copy(file, key)
        with target.db.write(is_slow=True) as writing:
            require_unused(writing)
            for table in (table for table in metadata.sorted_tables if table.name not in _STAY_BEHIND):
                writing.execute(table.delete())
                rows = reading.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
                for batch in rows.mappings().partitions():
                    writing.execute(table.insert(), list(map(dict, batch)))
                if not target.db.is_sqlite and (column := table.autoincrement_column) is not None:
                    # PostgreSQL's counters do not notice ids that are given.
                    sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
                    writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
