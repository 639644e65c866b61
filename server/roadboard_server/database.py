"""Transactions that behave alike on SQLite and PostgreSQL."""

import enum
import fcntl
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import DeclarativeBase, Mapper, Session

from roadboard.util.disk import is_disk_full
from roadboard_server.table_versions import TableVersions, Use, Versions
from roadboard_server.times import utc_now

SQLITE_WAIT_SECONDS = 30
_CONNECTIONS_OF_A_SERVER, _FEWEST_CONNECTIONS, _CONNECTIONS_FOR_READING = 15, 6, 2
_STALLED_TRANSACTION, _READ_ONLY_AFTER_FAILOVER = "25P03", "25006"
_DISK_FULL = "53100"
_CHANGES, _AFTER_COMMIT, _UNSEEN = "changes", "after commit", "unseen"

_reads: ContextVar[Use | None] = ContextVar("reads", default=None)

Row = TypeVar("Row")


class PlainText(sa.TypeDecorator[str]):
    """PostgreSQL fails on a NUL. So text is stored and looked for with the replacement character instead."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite stores no zone, so everything goes in as UTC and comes out marked so."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class ModelJson(sa.TypeDecorator[BaseModel]):
    """A frozen pydantic model. It is stored with its defaults, so a later release's do not change it."""

    impl = sa.JSON
    cache_ok = True

    def __init__(self, model: type[BaseModel]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: BaseModel | None, dialect: sa.Dialect) -> Any:
        return value and value.model_dump(mode="json")

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate(value)


class Base(DeclarativeBase):
    # SQLite migrations can only drop a constraint that has a name.
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: PlainText,
        datetime: UtcDateTime,
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
        enum.StrEnum: sa.Enum(
            enum.StrEnum, native_enum=False, length=32, values_callable=lambda kind: list(map(str, kind))
        ),
    }


TABLE_VERSIONS = TableVersions(Base.metadata)


@sa.event.listens_for(Base, "instrument_class", propagate=True)
def _never_reuse_ids(mapper: Mapper[Any], model: type) -> None:
    """SQLite would give a deleted row's id to the next one, which an old page or a cache then mistakes."""
    table = mapper.local_table
    if isinstance(table, sa.Table) and table.autoincrement_column is not None:
        table.dialect_kwargs["sqlite_autoincrement"] = True


class Database:
    def __init__(self, url: str | sa.URL, stall_seconds: float = 15, processes: int = 1) -> None:
        """`processes` share a server's connections, since PostgreSQL by default allows only 100."""
        connections = max(_CONNECTIONS_OF_A_SERVER // processes, _FEWEST_CONNECTIONS)
        self._stall_ms = int(1000 * stall_seconds)
        self.is_sqlite = sa.make_url(url).get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = sa.create_engine(
                url, connect_args={"timeout": SQLITE_WAIT_SECONDS}, max_overflow=-1, hide_parameters=True
            )
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite)
            self._one_query_engine = self.engine
        else:
            self.engine = sa.create_engine(
                url,
                hide_parameters=True,  # They would reach the logs, with addresses and hashes.
                pool_size=connections,
                max_overflow=0,  # Those would be opened anew for each use, just when the site is busy.
                pool_pre_ping=True,
                isolation_level="READ COMMITTED",
                # Without the last, a machine that has vanished would hang a query for a quarter of an hour.
                connect_args={"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000},
            )
            sa.event.listen(self.engine, "handle_error", _as_outage)
            self._one_query_engine = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        # SQLite's own waiting is by sleeping and polling, in which the unlucky wait for seconds.
        # On PostgreSQL, writers that wait for a lock must leave connections for pages.
        self._own_turn = threading.Semaphore(1 if self.is_sqlite else connections - _CONNECTIONS_FOR_READING)
        self._writing_engine = self.engine.execution_options(writing=True)
        self.rules: list[Callable[[Session], None]] = []
        """Each runs at the end of every writing transaction, and acts on what that has `changed`."""

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            _record_reads(session)
            yield session

    def versions(self) -> Versions:
        with self._one_query_engine.connect() as connection:
            return TABLE_VERSIONS.read(connection)

    @contextmanager
    def write(self, *, is_slow: bool = False) -> Iterator[Session]:
        """Applies the rules and commits at the end, unless there is an exception.

        Unless it `is_slow`, PostgreSQL ends one that stalls: a frozen worker would never free its job.
        """
        with (
            self._own_turn,
            _among_processes(f"{self.engine.url.database}.lock") if self.is_sqlite else nullcontext(),
            Session(self._writing_engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            if not is_slow:
                self._end_if_stalled(session)
            _record_reads(session)
            changes = _record_writes(session)
            sa.event.listen(session, "after_flush", _record_changes)
            # Unlike `session.deleted`, this has the orphans that a flush deletes.
            sa.event.listen(session, "persistent_to_deleted", _record_whole_row)
            yield session
            for rule in self.rules:
                rule(session)
            session.flush()
            if _UNSEEN not in session.info and (tables := TABLE_VERSIONS.changed_by(changes)):
                if is_slow:
                    self._end_if_stalled(session)
                TABLE_VERSIONS.replace(session.connection(), tables)
        for action in session.info.get(_AFTER_COMMIT, ()):
            action()

    @contextmanager
    def pause_writers(self) -> Iterator[None]:
        """For work on a SQLite file that no transaction can hold."""
        with self._own_turn, _among_processes(f"{self.engine.url.database}.lock"):
            yield

    def _end_if_stalled(self, session: Session) -> None:
        if not self.is_sqlite:
            session.execute(sa.text(f"SET LOCAL idle_in_transaction_session_timeout = {self._stall_ms}"))

    @contextmanager
    def change_schema(self) -> Iterator[Session]:
        """SQLite alters a table by making it anew, so its foreign keys are checked only at the end."""
        with self._writing_engine.connect() as connection:
            if self.is_sqlite:
                connection.detach()  # It must not go back to the pool like this.
                connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            with Session(connection) as session, session.begin():
                advisory_lock(session, "schema")
                yield session
                if self.is_sqlite and (
                    broken := session.execute(sa.text("PRAGMA foreign_key_check")).first()
                ):
                    raise RuntimeError(f"The change would break a foreign key: {broken}")


def changed(session: Session, model: type[Row], *attributes: str) -> list[Row]:
    """The rows that this writing transaction has added, deleted or changed. Bulk statements are not seen.

    With `attributes`, only a change to one of those counts.
    """
    session.flush()
    return [
        row
        for row, names in session.info.get(_CHANGES, {}).items()
        if isinstance(row, model) and (not attributes or not names.isdisjoint(attributes))
    ]


@contextmanager
def recorded_reads() -> Iterator[Use]:
    """Of the sessions that this context opens."""
    token = _reads.set(reads := Use())
    try:
        yield reads
    finally:
        _reads.reset(token)


def depend_on(part: str) -> None:
    """For each reading of a value that a statement may change with the option `changes_only=part`."""
    if reads := _reads.get():
        reads.parts.add(part)


def keep_site_version(session: Session) -> None:
    """For a transaction that changes nothing that visitors see, and whose time they must not learn."""
    session.info[_UNSEEN] = True


def after_commit(session: Session, action: Callable[[], object]) -> None:
    """Runs it once the writing transaction has committed and given up its locks."""
    session.info.setdefault(_AFTER_COMMIT, []).append(action)


def advisory_lock(session: Session, name: str) -> None:
    """Waits for other writing transactions that gave this name. On SQLite all of them take turns anyway."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def is_out_of_space(error: BaseException) -> bool:
    """Whether a file, SQLite or PostgreSQL met a full disk."""
    if isinstance(error, sa.exc.DBAPIError):
        codes = getattr(error.orig, "sqlite_errorcode", None), getattr(error.orig, "sqlstate", None)
        return sqlite3.SQLITE_FULL in codes or _DISK_FULL in codes
    return is_disk_full(error)


def database_time(session: Session) -> datetime:
    """One clock for all machines."""
    if session.get_bind().dialect.name == "postgresql":
        return session.scalars(sa.select(sa.func.clock_timestamp(type_=UtcDateTime))).one()
    return utc_now()


def _record_reads(session: Session) -> None:
    if reads := _reads.get():
        sa.event.listen(
            session.connection(), "after_cursor_execute", lambda *call: reads.statements.add(call[2])
        )


def _record_writes(session: Session) -> Use:
    writes = Use()

    @sa.event.listens_for(session.connection(), "after_cursor_execute", named=True)
    def note(cursor: Any, statement: str, context: Any, **others: object) -> None:
        if part := context.execution_options.get("changes_only"):
            writes.parts.add(part)
        # With RETURNING, SQLite counts the rows only as they are fetched.
        elif cursor.rowcount != 0 or cursor.description is not None:
            writes.statements.add(statement)

    return writes


def _record_whole_row(session: Session, row: Any) -> None:
    session.info.setdefault(_CHANGES, {})[row] = set(sa.inspect(row).mapper.attrs.keys())


def _record_changes(session: Session, flush: object) -> None:
    changes = session.info.setdefault(_CHANGES, {})
    for row in session.new:
        _record_whole_row(session, row)
    for row in session.dirty:
        if names := {each.key for each in sa.inspect(row).attrs if each.history.has_changes()}:
            changes[row] = changes.get(row, set()) | names


@contextmanager
def _among_processes(lock_file: str) -> Iterator[None]:
    """Before SQLite 3.51.3, a write during another connection's checkpoint can corrupt the file."""
    give_up_at = time.monotonic() + SQLITE_WAIT_SECONDS
    with Path(lock_file).open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > give_up_at:  # Its holder may be suspended.
                    raise sa.exc.OperationalError(None, None, TimeoutError("database is locked")) from None
                time.sleep(0.002)
        yield


def _as_outage(context: sa.engine.ExceptionContext) -> None:
    """psycopg calls these internal errors, but they pass like a lost connection."""
    error = context.original_exception
    if getattr(error, "sqlstate", None) in (_STALLED_TRANSACTION, _READ_ONLY_AFTER_FAILOVER):
        raise sa.exc.OperationalError(None, None, error)


def _prepare_sqlite(connection: Any, record: object) -> None:
    connection.isolation_level = None  # The driver would begin late, and never for DDL.
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A transaction that reads first and then writes would fail at once instead of waiting its turn.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN"
    )
