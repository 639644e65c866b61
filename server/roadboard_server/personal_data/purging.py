"""Rebuilds a SQLite file after an erasure, since its free pages and its log still hold deleted text."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from roadboard_server.database import Database

_WAIT_FOR_READERS_SECONDS = 2

_log = logging.getLogger(__name__)


def purge(db: Database) -> None:
    if db.is_sqlite:
        _reminder(db).touch()
        purge_if_owed(db)


def purge_if_owed(db: Database) -> None:
    """A long reader, such as a backup, puts it off until the next call."""
    if not (db.is_sqlite and _reminder(db).exists()):
        return
    path = str(db.engine.url.database)
    with db.pause_writers(), closing(sqlite3.connect(path, timeout=_WAIT_FOR_READERS_SECONDS)) as connection:
        try:
            if _reminder(db).exists() and _empty_log(connection):
                connection.execute("VACUUM")
                if _empty_log(connection):
                    _reminder(db).unlink()
        except sqlite3.OperationalError as error:
            _log.warning("The database's file cannot be rebuilt yet: %s", error)


def _empty_log(connection: sqlite3.Connection) -> bool:
    is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


def _reminder(db: Database) -> Path:
    return Path(f"{db.engine.url.database}.purge")
