"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from memstream.core.errors import ConfigurationError, Unavailable
from memstream.storage.postgres import beginnings, postgres_engine
from memstream.storage.scrubbing import Scrubber

T = TypeVar("T")

_BUSY_SECONDS = 30
_IDS_PER_STATEMENT = 2000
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
        self._lock = threading.Lock()  # SQLite's own wait sleeps in steps, and a lock hands over at once
        self._writer: sa.Connection | None = None
        self._scrubbed_at: int | None = None  # a number that moves when another connection commits

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._the_writer() as connection:
            connection.exec_driver_sql(self._begin_write, execution_options=_VERBATIM)
            yield connection
            try:
                connection.commit()
                self._scrubber.note_commit()
            except BaseException:
                self._scrubber.lose_track()
                raise

    def scrub(self) -> None:
        with self._the_writer() as connection:
            run, scrubber = connection.exec_driver_sql, self._scrubber
            _empty_the_log(connection)
            run(self._begin_write)
            if (version := run("PRAGMA data_version").scalar()) != self._scrubbed_at:
                scrubber.lose_track()
            self._scrubbed_at, wiped = None, scrubber.wipe()
            # A cached page still has the wiped bytes, and would bring them back when it is next written.
            # A commit empties the cache of every other connection, and `shrink_memory` that of this one.
            run("PRAGMA user_version = 0")
            connection.commit()
            run("PRAGMA shrink_memory")
            if wiped:
                self._scrubbed_at = version
            else:
                run("VACUUM")
                _empty_the_log(connection)

    def close(self) -> None:
        with self._lock:
            writer, self._writer, self._closed = self._writer, None, True
        if writer:
            writer.close()
        self.engine.dispose()
        self._scrubber.close()

    @contextmanager
    def _the_writer(self) -> Iterator[sa.Connection]:
        with self._lock, self._translated():
            if self._writer is None or self._writer.invalidated:
                self._writer, self._scrubbed_at = self.engine.connect(), None
            try:
                yield self._writer
            finally:
                self._writer.rollback()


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
