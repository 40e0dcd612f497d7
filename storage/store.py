"""The record store: the truth that every index and cache is derived from."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from memstream.core.errors import EmbedderMismatch
from memstream.core.ids import space_key
from memstream.core.settings import Settings
from memstream.storage.commands import CommandRows
from memstream.storage.database import Database, upsert
from memstream.storage.dead_letters import DeadLetterRows
from memstream.storage.migrations import migrate
from memstream.storage.progress import Progress
from memstream.storage.space import Space
from memstream.storage.tables import generations, spaces, vectors

RECORDS_FILE = "records.db"


class RecordStore:
    def __init__(self, database: Database) -> None:
        migrate(database)
        self.database = database
        self.progress = Progress(database)
        self.generation = 1

    @classmethod
    def open(cls, settings: Settings) -> "RecordStore":
        if settings.database_url:
            return cls(Database.postgres(settings.database_url.get_secret_value()))
        settings.data.mkdir(parents=True, exist_ok=True)
        return cls(Database.sqlite(settings.data / RECORDS_FILE))

    def use_embedder(self, name: str) -> None:
        """Selects the live generation of vectors, and refuses an embedder that did not build it."""
        with self.database.writing() as connection:
            live = sa.select(generations).where(generations.c.live == sa.true())
            if not connection.execute(live).first():
                upsert(
                    connection, generations, [{"number": 1, "embedder": name, "live": True}], replace=False
                )
            row = connection.execute(live).one()
            number = row.number
            if row.embedder != name:
                if connection.execute(sa.select(vectors.c.space).limit(1)).first():
                    raise EmbedderMismatch(
                        f"the index was built by {row.embedder}, and the settings name {name}: run "
                        "`memstream reindex` with the new settings, or set the embedder back"
                    )
                number += 1
                connection.execute(generations.delete())
                upsert(connection, generations, [{"number": number, "embedder": name, "live": True}])
        self.generation = number

    def use_live_generation(self) -> None:
        """For upkeep that embeds nothing, whichever embedder built the index."""
        with self.database.reading() as connection:
            live = sa.select(generations.c.number).where(generations.c.live == sa.true())
            self.generation = connection.scalar(live) or 1

    def space(self, tenant: str, name: str) -> Space:
        return self.by_key(space_key(tenant, name))

    def by_key(self, key: str) -> Space:
        return Space(key, self.database, self.generation)

    def names(self, tenant: str) -> list[str]:
        with self.database.reading() as connection:
            return sorted(connection.scalars(sa.select(spaces.c.name).where(spaces.c.tenant == tenant)))

    def tenants(self) -> list[str]:
        with self.database.reading() as connection:
            return sorted(filter(None, connection.scalars(sa.select(spaces.c.tenant).distinct())))

    def keys(self) -> list[str]:
        """Every space's key, for upkeep."""
        with self.database.reading() as connection:
            return sorted(connection.scalars(sa.select(spaces.c.key)))

    @contextmanager
    def commands(self, *, write: bool = False) -> Iterator[CommandRows]:
        with self.database.writing() if write else self.database.reading() as connection:
            yield CommandRows(connection)

    @contextmanager
    def dead_letters(self, *, write: bool = False) -> Iterator[DeadLetterRows]:
        with self.database.writing() if write else self.database.reading() as connection:
            yield DeadLetterRows(connection)

    def close(self) -> None:
        self.database.close()
