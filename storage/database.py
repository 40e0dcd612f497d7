"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from memstream.core.errors import ConfigurationError, Unavailable, require_extra

T = TypeVar("T")

_BUSY_SECONDS = 30
_IDS_PER_STATEMENT = 2000


class Database:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._closed = False
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite's own wait for its writer sleeps in steps, and a lock hands over at once.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    @classmethod
    def sqlite(cls, path: Path) -> "Database":
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
            pool_size=8,
            max_overflow=-1,
            hide_parameters=True,
        )
        sa.event.listen(engine, "connect", _configure_sqlite)
        return cls(engine)

    @classmethod
    def postgres(cls, url: str) -> "Database":
        if not url.startswith(("postgresql", "postgres:")):
            raise ConfigurationError("database_url must be a postgresql:// URL; leave it unset for SQLite")
        require_extra("postgres", "A PostgreSQL record store")
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            # A paused worker must not keep a space's row lock from the worker that replaced it.
            connect_args={"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=30s"},
            pool_size=5,
            max_overflow=15,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        return cls(engine)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent snapshot."""
        with self._connection() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._writer, self._connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def scrub(self) -> None:
        """Leaves no byte of a deleted row in SQLite's files.

        `secure_delete` alone is not enough: when SQLite rebalances a page, it leaves copies of the rows
        that it moved. Only a rewrite of the file removes those.
        """
        if not self.is_sqlite:
            return
        with self._writer, self._connection() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise Unavailable("a long read holds SQLite's write-ahead log, so erasure cannot finish yet")

    def close(self) -> None:
        with self._writer:
            self._closed = True
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        if self._closed:  # a model's late reply must not write to a folder that another process now holds
            raise Unavailable("the record store is closed")
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.TimeoutError as error:
            raise Unavailable("the record store has no free connection") from error
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            if error.connection_invalidated or isinstance(error, sa.exc.OperationalError):
                raise Unavailable(f"the record store is unavailable: {cause}") from error
            if type(error.orig) is sqlite3.DatabaseError:
                raise ConfigurationError(f"{self.engine.url.database} is damaged: {cause}") from error
            raise


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def upsert(
    connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *, replace: bool = True
) -> None:
    """Inserts rows. One that is already there is replaced, or with `replace=False` left alone."""
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table, replace), rows)


@cache
def _upsert_statement(dialect: str, table: sa.Table, replace: bool) -> sa.Executable:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    if not replace:
        return insert.on_conflict_do_nothing()
    changed = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)


def in_chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Keeps an IN list under both databases' limits on parameters."""
    for start in range(0, len(values), _IDS_PER_STATEMENT):
        yield values[start : start + _IDS_PER_STATEMENT]
