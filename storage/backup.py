"""A backup is one SQLite file with the record store's own tables, whichever database it came from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from memstream.core.errors import ConfigurationError, InvalidInput
from memstream.storage import tables
from memstream.storage.database import Database
from memstream.storage.migrations import migrate
from memstream.storage.store import first_generation

_APPLICATION_ID = 0x6D656D73  # in the file's header, and written last
_ROWS_AT_ONCE = 500


def write_backup(database: Database, path: Path) -> dict[str, int]:
    """Copies one snapshot, while writers go on. Returns each table's number of rows."""
    if path.exists():
        raise InvalidInput(f"{path} exists: name a new file")
    with TemporaryDirectory(prefix=".memstream-backup-", dir=path.parent) as folder:
        partial = Path(folder) / "records.db"
        partial.touch(0o600)
        with closing(Database.sqlite(partial)) as copy:
            migrate(copy)
            with database.reading() as source, copy.writing() as target:
                counts = _copy(source, target)
        with closing(sqlite3.connect(partial)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")
            connection.execute(f"PRAGMA application_id={_APPLICATION_ID}")
        partial.rename(path)
    return counts


@contextmanager
def opened_backup(path: Path) -> Iterator[Database]:
    """A scratch copy, because a backup of an older format is migrated and the original must not change."""
    with TemporaryDirectory(prefix="memstream-restore-") as folder:
        scratch = Path(folder) / "records.db"
        _checked_copy(path, scratch)
        with closing(Database.sqlite(scratch)) as backup:
            migrate(backup)
            yield backup


def restore_into(database: Database, backup: Database) -> dict[str, int]:
    """Fills an empty store, in one transaction. Every indexed vector is left for Milvus to take.

    The generations get new numbers, and so new collections: the backup's own deployment may still be running.
    """
    with backup.reading() as source, database.writing() as target:
        if target.execute(sa.select(tables.spaces.c.key).limit(1)).first():
            raise ConfigurationError("the record store is not empty: restore into a new folder or database")
        for table in tables.metadata.sorted_tables:
            target.execute(table.delete())
        counts = _copy(source, target)
        number, generation = tables.generations.c.number, tables.vectors.c.generation
        shift = first_generation() - (target.scalar(sa.select(sa.func.min(number))) or 0)
        target.execute(tables.generations.update().values(number=number + shift))
        target.execute(tables.vectors.update().values(generation=generation + shift))
        indexed = sa.select(tables.spaces.c.key).where(tables.spaces.c.indexed)
        target.execute(
            tables.vectors.update().where(tables.vectors.c.space.in_(indexed)).values(pending=True)
        )
        target.execute(tables.outages.delete())
    return counts


def _checked_copy(path: Path, scratch: Path) -> None:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as original:
            if original.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise InvalidInput(f"{path} was not written by `memstream backup`")
            if original.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise InvalidInput(f"{path} is damaged: use another backup")
            original.execute("VACUUM INTO ?", [str(scratch)])
    except sqlite3.Error as error:
        raise InvalidInput(f"cannot read the backup {path}: {error}") from None


def _copy(source: sa.Connection, target: sa.Connection) -> dict[str, int]:
    counts = {}
    for table in tables.metadata.sorted_tables:
        counts[table.name] = 0
        rows = source.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for chunk in rows.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in chunk])
            counts[table.name] += len(chunk)
    return counts
