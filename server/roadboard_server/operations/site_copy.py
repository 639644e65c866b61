"""Copies a site on SQLite into another that is empty, such as from one machine into a cluster."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard.errors import RoadboardError
from roadboard_server.accounts.models import Token, User
from roadboard_server.challenges.models import Challenge
from roadboard_server.jobs.models import Job, WorkerPresence
from roadboard_server.operations.cleanup import referenced_keys
from roadboard_server.rate_limits import RateEvent
from roadboard_server.secret_key import SecretKey
from roadboard_server.site import Site
from roadboard_server.tables import metadata
from roadboard_server.teams.models import Team

# The target's key names its store, and its processes may be running already.
_STAY_BEHIND = {each.__tablename__ for each in (SecretKey, WorkerPresence, RateEvent)}
_ROWS_AT_ONCE = 500
_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_IDS_AFTER_A_BACKUP = 1_000_000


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
            for name, last in reading.execute(_COUNTERS.select()):
                if name not in _STAY_BEHIND:
                    _count_on_from(writing, name, last)


def skip_ids(session: Session) -> None:
    """In a SQLite database from a backup. Pages and scripts may still name what was made after it."""
    named = _COUNTERS.c.name.in_([each.__tablename__ for each in (Token, Team, Job)])
    session.execute(_COUNTERS.update().where(named).values(seq=_COUNTERS.c.seq + _IDS_AFTER_A_BACKUP))


def _count_on_from(session: Session, table: str, last: int) -> None:
    """From the last id that was given, although its row may be gone."""
    if session.get_bind().dialect.name == "sqlite":
        session.execute(_COUNTERS.delete().where(_COUNTERS.c.name == table))
        session.execute(_COUNTERS.insert().values(name=table, seq=last))
    elif last:
        session.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table, "id"), last)))
