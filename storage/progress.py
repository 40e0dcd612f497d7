"""How far the stages have come, across all spaces. Nothing here is user text."""

import sqlalchemy as sa

from memstream.storage import tables
from memstream.storage.database import Database, upsert
from memstream.storage.tables import outages, watermarks

_WATERMARKS = sa.select(watermarks.c.partition, watermarks.c.next_offset).where(
    watermarks.c.log == sa.bindparam("log")
)


class Progress:
    def __init__(self, database: Database) -> None:
        self._database = database

    def watermarks(self, log: str) -> dict[int, int]:
        """For each partition, the offset below which every record is searchable, a duplicate or refused."""
        with self._database.reading() as connection:
            return {row.partition: row.next_offset for row in connection.execute(_WATERMARKS, {"log": log})}

    def behind(self, log: str, ends: dict[int, int]) -> int:
        """How many records below `ends` the first stage has yet to finish."""
        marks = self.watermarks(log)
        return sum(max(0, end - marks.get(partition, 0)) for partition, end in ends.items())

    def advance(self, log: str, next_offsets: dict[int, int]) -> None:
        """Watermarks only move forward, whatever is replayed."""
        c = watermarks.c
        with self._database.writing() as connection:
            rows = [{"log": log, "partition": p, "next_offset": n} for p, n in sorted(next_offsets.items())]
            upsert(connection, watermarks, rows, replace=False)
            for partition, offset in sorted(next_offsets.items()):
                older = (c.log == log) & (c.partition == partition) & (c.next_offset < offset)
                connection.execute(watermarks.update().where(older).values(next_offset=offset))

    def outages(self) -> dict[str, str]:
        with self._database.reading() as connection:
            return {row.stage: row.cause for row in connection.execute(sa.select(outages))}

    def report_outage(self, stage: str, cause: str | None) -> None:
        with self._database.writing() as connection:
            if cause:
                upsert(connection, outages, [{"stage": stage, "cause": cause}])
            else:
                connection.execute(outages.delete().where(outages.c.stage == stage))

    def spaces_due(self, now: float) -> set[str]:
        """Keys of the spaces with an idle cut, a retry or pruning due."""
        episodes, facts = tables.episodes.c, tables.facts.c
        return self._keys(
            sa.select(episodes.space).where(episodes.due_at <= now),
            sa.select(facts.space).where(facts.prune_at <= now),
        )

    def spaces_unfinished(self, generation: int) -> set[str]:
        """Keys of the spaces with work that a lost wake-up would leave undone."""
        s, episodes, vectors, commands = (
            tables.spaces.c,
            tables.episodes.c,
            tables.vectors.c,
            tables.commands.c,
        )
        return self._keys(
            sa.select(s.key).where(
                (s.cut_seq < s.seq) | (s.published_version < s.version) | (s.purged < s.purges)
            ),
            sa.select(episodes.space).where(episodes.state.in_(["cut", "formed", "provisional"])),
            sa.select(vectors.space).where(vectors.pending == sa.true(), vectors.generation == generation),
            sa.select(commands.space).where(commands.state.in_(["ready", "cut"])),
        )

    def _keys(self, *queries: sa.Select[str]) -> set[str]:
        with self._database.reading() as connection:
            return set(connection.scalars(sa.union(*queries)))
