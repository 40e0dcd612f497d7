"""How far the stages have come, across all spaces. Nothing here is user text."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from memstream.storage import tables
from memstream.storage.database import Database, upsert
from memstream.storage.tables import outages, parked
from memstream.storage.watermarks import BacklogReport, Frontier, WatermarkRows, move_one_mark, read_frontier

ERASURE = "erasure"
"""The work that finishes an erasure. It is the sweeper's own, and may be parked for a whole tenant."""


class Parked(NamedTuple):
    """Some work on a space failed, and waits to be tried again."""

    space: str  # a key, or for a tenant's erasure its digest
    work: str
    cause: str
    attempts: int
    until: float

    def __str__(self) -> str:
        return f"{self.work} failed with {self.cause}"


class Work(NamedTuple):
    """Keys of spaces."""

    due: set[str]  # with a cut, a retry or pruning due
    unfinished: set[str]  # with work that a lost wake-up would leave undone
    parked: set[str]


def _spaces(kind: str, key: sa.ColumnElement[str], *conditions: sa.ColumnElement[bool]) -> Any:
    return sa.select(sa.literal_column(f"'{kind}'"), key).where(*conditions)


_s, _episodes, _vectors = tables.spaces.c, tables.episodes.c, tables.vectors.c
_NOW = sa.bindparam("now", type_=sa.Double)
_WORK = sa.union_all(
    _spaces("due", _s.key, _s.cut_at <= _NOW),
    _spaces("due", _episodes.space, _episodes.due_at <= _NOW),
    _spaces("due", tables.facts.c.space, tables.facts.c.prune_at <= _NOW),
    _spaces("due", parked.c.space, parked.c.until <= _NOW, parked.c.work != ERASURE),
    _spaces("unfinished", _s.key, tables.UNPURGED),
    _spaces("unfinished", _episodes.space, _episodes.state.in_(["cut", "formed", "provisional"])),
    _spaces("unfinished", tables.commands.c.space, tables.commands.c.state.in_(["ready", "cut"])),
    # A space that has turns to cut will be woken for those, and its vectors go to Milvus then.
    _spaces(
        "unfinished",
        _s.key,
        _s.key.in_(
            sa.select(_vectors.space).where(
                _vectors.pending == sa.true(), _vectors.generation == sa.bindparam("generation")
            )
        ),
        sa.func.coalesce(_s.cut_at, 0) == 0,
    ),
    _spaces("parked", parked.c.space),
)


class Progress:
    def __init__(self, database: Database) -> None:
        self._database = database

    def watermarks(self, log: str) -> dict[int, int]:
        """For each partition, the offset below which every record is searchable, a duplicate or refused."""
        return {number: mark.settled for number, mark in self.frontier(log, "nobody").marks.items()}

    def behind(self, log: str, ends: dict[int, int]) -> int:
        """How many records lie between the watermarks and `ends`."""
        marks = self.watermarks(log)
        return sum(max(0, end - marks.get(partition, 0)) for partition, end in ends.items())

    def frontier(self, log: str, tenant: str | None = None, space: str | None = None) -> Frontier:
        return read_frontier(self._database, log, tenant, space)

    def waiting(self, log: str, tenant: str, space: str | None = None) -> tuple[int, int]:
        """How many turns of a tenant or a space the first stage has seen and not stored, and their bytes."""
        with self._database.reading() as connection:
            return WatermarkRows(connection, log).waiting(tenant, space)

    def report(self, log: str, reader: str, before: BacklogReport, now: BacklogReport) -> None:
        if move_one_mark(self._database, log, reader, before, now):
            return
        with self._database.writing() as connection:
            WatermarkRows(connection, log).report(reader, before, now)

    def start_at(self, log: str, partition: int, offset: int) -> None:
        with self._database.writing() as connection:
            WatermarkRows(connection, log).start_at(partition, offset)

    def parked(self, keys: Iterable[str] | None = None) -> list[Parked]:
        """Of a few spaces, or of all."""
        query = sa.select(parked).order_by(parked.c.work)
        rows = self._database.look(query if keys is None else query.where(parked.c.space.in_(list(keys))))
        return [Parked(*row) for row in rows]

    def park(self, failed: Parked) -> None:
        with self._database.writing() as connection:
            upsert(connection, parked, [failed._asdict()])

    def release(self, key: str | None = None, work: str | None = None) -> None:
        """One kind of work on one space, all of a space's, or everything."""
        named = [column == name for column, name in ((parked.c.space, key), (parked.c.work, work)) if name]
        with self._database.writing() as connection:
            connection.execute(parked.delete().where(*named))

    def outages(self) -> dict[str, str]:
        with self._database.reading() as connection:
            return {row.stage: row.cause for row in connection.execute(sa.select(outages))}

    def report_outage(self, stage: str, cause: str | None) -> None:
        with self._database.writing() as connection:
            if cause:
                upsert(connection, outages, [{"stage": stage, "cause": cause}])
            else:
                connection.execute(outages.delete().where(outages.c.stage == stage))

    def work(self, now: float, generation: int) -> Work:
        """It is one statement, and reads through indexes only the spaces that it returns."""
        found = Work(set(), set(), set())
        for kind, key in self._database.look(_WORK, {"now": now, "generation": generation}):
            getattr(found, kind).add(key)
        return found

    def spaces_unpurged(self, tenant: str | None) -> set[str]:
        """Keys of the spaces whose erased vectors Milvus may hold: a tenant's, and nameless ones."""
        rows = self._database.look(sa.select(_s.key, _s.tenant).where(tables.UNPURGED))
        return {row.key for row in rows if row.tenant in (None, tenant)}
