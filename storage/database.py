"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from memstream.core.errors import ConfigurationError, Unavailable
from memstream.storage.postgres import beginnings, postgres_engine
from memstream.storage.scrubbing import Scrubber
from memstream.storage.written_pages import WrittenPages

T = TypeVar("T")

_BUSY_SECONDS = 30
_IDS_PER_STATEMENT = 2000
_MOST_UNSCRUBBED_PAGES = 1000  # about 10 ms of wiping
_VERBATIM = {"no_parameters": True}

# PostgreSQL's error codes, where the driver's class of exception does not tell whose fault it is.
_READ_ONLY = "25006"  # as during a failover
_OVER_A_LIMIT = "54"  # the class of one statement that is too large or too complex
_MISCONFIGURED = {
    "3F000": "create the schema that search_path names",
    "42501": "grant the role of database_url that right",
    "42P01": "its tables are gone, so restore a backup",
}


class Database:
    """PostgreSQL. `SqliteDatabase` has what differs on SQLite."""

    is_sqlite = False

    def __init__(self, engine: sa.Engine, search_path: str | None = None) -> None:
        self.engine = engine
        self.search_path = search_path
        self._closed = False
        self._begin_read, self._begin_write = (
            ("BEGIN", "BEGIN IMMEDIATE") if self.is_sqlite else beginnings(search_path)
        )

    @staticmethod
    def sqlite(path: Path) -> "Database":
        return SqliteDatabase(path)

    @staticmethod
    def postgres(url: str) -> "Database":
        return Database(*postgres_engine(url))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent snapshot."""
        with self._translated(), self.engine.connect() as connection:
            _first(connection, partial(connection.exec_driver_sql, self._begin_read, None, _VERBATIM))
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._translated(), self.engine.connect() as connection:
            _first(connection, partial(connection.exec_driver_sql, self._begin_write, None, _VERBATIM))
            yield connection
            connection.commit()

    def look(self, query: sa.Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[Any]:
        """The rows of one statement. That is a snapshot by itself, so it is spared a transaction."""
        if self.search_path:  # only a transaction can carry one through a pooler
            with self.reading() as connection:
                return connection.execute(query, parameters).all()
        with self._translated(), self.engine.connect() as connection:
            return _first(connection, partial(connection.execute, query, parameters)).all()

    def change(self, statement: sa.Executable, parameters: Mapping[str, Any]) -> int:
        """One statement that is safe to repeat, as its own transaction. Returns how many rows it changed."""
        if self.search_path or self.is_sqlite:
            with self.writing() as connection:
                return connection.execute(statement, parameters).rowcount
        with self._translated(), self.engine.connect() as connection:
            return _first(connection, partial(connection.execute, statement, parameters)).rowcount

    def scrub(self) -> None:
        """Leaves no byte of a deleted row in SQLite's files. PostgreSQL vacuums its own."""

    def close(self) -> None:
        self._closed = True
        self.engine.dispose()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._closed:  # a model's late reply must not write to a folder that another process now holds
            raise Unavailable("the record store is closed")
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise Unavailable("the record store has no free connection") from error
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            code = getattr(error.orig, "sqlstate", None) or ""
            if code in _MISCONFIGURED:
                raise ConfigurationError(f"the record store says {cause}: {_MISCONFIGURED[code]}") from error
            operational = isinstance(error, sa.exc.OperationalError) and not code.startswith(_OVER_A_LIMIT)
            if operational or error.connection_invalidated or code == _READ_ONLY:
                raise Unavailable(f"the record store is unavailable: {cause}") from error
            if type(error.orig) is sqlite3.DatabaseError:
                raise ConfigurationError(
                    f"{self.engine.url.database} is damaged ({cause}): move it away, and run "
                    "`memstream restore` with a backup"
                ) from error
            raise


class SqliteDatabase(Database):
    """All writes go through one connection, which keeps its pages cached and can tell if another wrote."""

    is_sqlite = True

    def __init__(self, path: Path) -> None:
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            hide_parameters=True,
        )
        sa.event.listen(engine, "connect", _configure_sqlite)
        super().__init__(engine)
        self._scrubber = Scrubber(path)
        self._written = WrittenPages(path.resolve())
        self._lock = threading.Lock()  # SQLite's own wait sleeps in steps, and a lock hands over at once
        self._writer: sa.Connection | None = None
        self._known_version: int | None = None  # of the data, when the written pages were last all known

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._the_writer() as connection:
            if len(self._written.numbers or ()) >= _MOST_UNSCRUBBED_PAGES:
                self._scrub_ahead(connection)
            connection.exec_driver_sql(self._begin_write, execution_options=_VERBATIM)
            yield connection
            self._commit(connection)

    def scrub(self) -> None:
        with self._the_writer() as connection:
            run, version = connection.exec_driver_sql, _data_version(connection)
            _empty_the_log(connection)
            run(self._begin_write)
            wiped = _data_version(connection) == version and self._wipe(connection)
            # A cached page still has the wiped bytes, and would bring them back when it is next written.
            # A commit empties the cache of every other connection, and `shrink_memory` that of this one.
            run("PRAGMA user_version = 0")
            self._commit(connection)
            run("PRAGMA shrink_memory")
            if not wiped:
                self._written.numbers = None
                run("VACUUM")
                _empty_the_log(connection)

    def close(self) -> None:
        with self._lock:
            writer, self._writer, self._closed = self._writer, None, True
        if writer:
            with closing(writer), suppress(sa.exc.SQLAlchemyError):
                writer.exec_driver_sql("PRAGMA busy_timeout = 0")
                if self._lock_checkpointed(writer) and self._has_written_alone(writer):
                    self._written.note_close()
        self.engine.dispose()
        self._scrubber.close()

    @contextmanager
    def _the_writer(self) -> Iterator[sa.Connection]:
        with self._lock, self._translated():
            if self._writer is None or self._writer.invalidated:
                self._writer, self._known_version = self.engine.connect(), None
            try:
                if self._known_version is None:
                    self._resume(self._writer)
                yield self._writer
            finally:
                self._writer.rollback()

    def _resume(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql(self._begin_write)
        self._written.resume(is_new=connection.exec_driver_sql("PRAGMA page_count").scalar_one() <= 1)
        self._known_version = _data_version(connection)
        connection.rollback()

    def _commit(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
            self._written.note_commit(partial(self._has_written_alone, connection))
        except BaseException:
            self._written.numbers = None
            raise

    def _has_written_alone(self, connection: sa.Connection) -> bool:
        return _data_version(connection) == self._known_version

    def _scrub_ahead(self, connection: sa.Connection) -> None:
        """Leaves little for the next erasure, however much was written. It waits for no reader."""
        if self._lock_checkpointed(connection) and self._has_written_alone(connection):
            self._wipe(connection)
        connection.rollback()

    def _lock_checkpointed(self, connection: sa.Connection) -> bool:
        """Takes the write lock. Returns whether the file has all that the write-ahead log has."""
        version = _data_version(connection)
        busy, logged, copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
        connection.exec_driver_sql(self._begin_write)
        return not busy and logged == copied and _data_version(connection) == version

    def _wipe(self, connection: sa.Connection) -> bool:
        numbers = self._written.numbers if self._has_written_alone(connection) else None
        self._written.numbers = None
        if not self._scrubber.wipe(numbers):
            return False
        self._written.numbers, self._known_version = set(), _data_version(connection)
        return True


def _data_version(connection: sa.Connection) -> int:
    """A number that moves when another connection commits."""
    version: int = connection.exec_driver_sql("PRAGMA data_version").scalar_one()
    return version


def _first(connection: sa.Connection, statement: Callable[[], T]) -> T:
    """A pooled connection may have been dropped while it was idle. Its first statement shows that."""
    try:
        return statement()
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
    connection.rollback()
    return statement()


def _empty_the_log(connection: sa.Connection) -> None:
    if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
        raise Unavailable("a long read holds SQLite's write-ahead log, so erasure cannot finish yet")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def upsert(
    connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *, replace: bool = True
) -> None:
    """Inserts rows whose keys differ. One that is already there is replaced, or with `replace=False` kept."""
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table, replace), rows)


@cache
def _upsert_statement(dialect: str, table: sa.Table, replace: bool) -> sa.Executable:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if replace:
        changed = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        insert = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)
    else:
        insert = insert.on_conflict_do_nothing()
    # PostgreSQL plans each statement anew. With a RETURNING, SQLAlchemy sends many rows as one statement.
    return insert if dialect == "sqlite" else insert.returning(sa.null())


def in_chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Keeps an IN list under both databases' limits on parameters."""
    for start in range(0, len(values), _IDS_PER_STATEMENT):
        yield values[start : start + _IDS_PER_STATEMENT]
