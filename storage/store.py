"""The record store: the truth that every index and cache is derived from."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from memstream.core.errors import EmbedderMismatch
from memstream.core.ids import space_key
from memstream.core.settings import Settings
from memstream.storage import presence
from memstream.storage.commands import BY_ID, PARKED, Command, CommandRows
from memstream.storage.database import Database, upsert
from memstream.storage.dead_letters import DeadLetterRows
from memstream.storage.directory import Directory
from memstream.storage.migrations import migrate
from memstream.storage.progress import Progress
from memstream.storage.space import Space
from memstream.storage.tables import generations, spaces, vectors

# A generation's number names its Milvus collection. Each store starts counting at a random one of these, so
# that deployments can share a server. Stores of earlier versions started at 1, and keep their numbers.
_FIRST_GENERATIONS = range(10**8, 2 * 10**9)


def first_generation() -> int:
    return secrets.choice(_FIRST_GENERATIONS)


class RecordStore:
    def __init__(self, database: Database) -> None:
        migrate(database)
        self.database = database
        self.progress = Progress(database)
        self.directory = Directory(database)
        self.use_live_generation()

    @classmethod
    def open(cls, settings: Settings, *, restoring: bool = False) -> "RecordStore":
        """Creates the store if there never was one. Only a restore may replace one that was lost."""
        folder, url = settings.data, settings.database_url
        if url:
            database = Database.postgres(url.get_secret_value())
        else:
            folder.mkdir(parents=True, exist_ok=True)
            database = Database.sqlite(folder / presence.RECORDS_FILE)
        with ExitStack() as on_failure:
            on_failure.callback(database.close)
            if url and not restoring:
                presence.refuse_hidden_store(database, _FIRST_GENERATIONS.start)
            elif not restoring:
                presence.refuse_lost_store(folder, database)
            store = cls(database)
            if not url:
                presence.mark_created(folder)
            on_failure.pop_all()
        return store

    def use_embedder(self, name: str) -> None:
        """Selects the live generation of vectors, and refuses an embedder that did not build it."""
        with self.database.writing() as connection:
            if not self.database.is_sqlite:  # workers that start together must agree on one number
                connection.exec_driver_sql("LOCK TABLE generations IN EXCLUSIVE MODE")
            live = sa.select(generations).where(generations.c.live == sa.true())
            if not connection.execute(live).first():
                upsert(
                    connection, generations, [{"number": first_generation(), "embedder": name, "live": True}]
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

    def tenants(self) -> list[str]:
        with self.database.reading() as connection:
            return sorted(filter(None, connection.scalars(sa.select(spaces.c.tenant).distinct())))

    def indexed(self) -> dict[str, int]:
        """The spaces that are in Milvus, by key, with their numbers of passages."""
        rows = self.database.look(
            sa.select(spaces.c.key, spaces.c.passages).where(spaces.c.indexed == sa.true())
        )
        return {row.key: row.passages for row in rows}

    def command(self, command_id: str) -> Command | None:
        """A caller's wait asks again and again, so it is spared a transaction."""
        return next((Command(**row._mapping) for row in self.database.look(BY_ID, {"id": command_id})), None)

    def parked_commands(self) -> list[Command]:
        return [Command(**row._mapping) for row in self.database.look(PARKED)]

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
