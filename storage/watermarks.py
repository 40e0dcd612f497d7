"""How far the first stage has come, on each partition and for each space. Nothing here is user text."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from memstream.storage.database import Database, upsert
from memstream.storage.tables import backlog, watermarks

w, b = watermarks.c, backlog.c

_THIS_MARK = (w.log == sa.bindparam("l")) & (w.partition == sa.bindparam("p"))
_LOCKED_MARK = sa.select(watermarks).where(_THIS_MARK).with_for_update()
_UPDATE_MARK = watermarks.update().where(_THIS_MARK)
_MOVE_MARK = _UPDATE_MARK.where(
    watermarks.c.reader == sa.bindparam("r"), watermarks.c.next_offset <= sa.bindparam("settled")
).values(next_offset=sa.bindparam("settled"), read_to=sa.bindparam("read"))
_DELETE_PARTITION = backlog.delete().where(b.log == sa.bindparam("l"), b.partition == sa.bindparam("p"))
_DELETE_SPACE = _DELETE_PARTITION.where(b.tenant == sa.bindparam("t"), b.space == sa.bindparam("s"))


class Mark(NamedTuple):
    """Every record below `settled` is finished, and every record below `read_to` has been seen."""

    settled: int
    read_to: int


class Waiting(NamedTuple):
    """One space's unfinished records on one partition."""

    first_offset: int
    turns: int
    size: int


class BacklogReport(NamedTuple):
    marks: dict[int, Mark]  # by partition
    waiting: dict[tuple[int, str, str], Waiting]  # by partition, tenant's digest and space's key


@dataclass(frozen=True, slots=True)
class Frontier:
    """One snapshot of the first stage's progress."""

    marks: dict[int, Mark]
    first_waiting: dict[tuple[int, str], int]  # by partition, and a space's key or a tenant's digest

    def has_read(self, ends: Mapping[int, int]) -> bool:
        return all(self._mark(partition).read_to >= end for partition, end in ends.items())

    def has_passed(self, ends: Mapping[int, int], scope: str | None = None) -> bool:
        """Whether every record below `ends` is finished: of one space or tenant, or with none of all."""
        for partition, end in ends.items():
            settled, read_to = self._mark(partition)
            own = min(read_to, self.first_waiting.get((partition, scope), read_to)) if scope else 0
            if max(settled, own) < end:
                return False
        return True

    def _mark(self, partition: int) -> Mark:
        return self.marks.get(partition, Mark(0, 0))


def read_frontier(database: Database, log: str, tenant: str | None, space: str | None) -> Frontier:
    """With a tenant's digest, and perhaps a space's key, it can be asked about that scope alone."""
    marks, first = dict[int, Mark](), dict[tuple[int, str], int]()
    scope = {"log": log, "tenant": tenant, "space": space}
    for row in database.look(_frontier_query(bool(tenant), bool(space)), scope):
        marks[row.partition] = Mark(row.next_offset, max(row.next_offset, row.read_to or 0))
        for name in () if row.first_offset is None else (row.space, row.tenant):
            first[row.partition, name] = min(
                row.first_offset, first.get((row.partition, name), row.first_offset)
            )
    return Frontier(marks, first)


@cache
def _frontier_query(of_a_tenant: bool, of_a_space: bool) -> sa.Executable:
    waits = [b.log == w.log, b.partition == w.partition, w.next_offset < w.read_to]
    waits += [b.tenant == sa.bindparam("tenant")] * of_a_tenant + [
        b.space == sa.bindparam("space")
    ] * of_a_space
    columns = (w.partition, w.next_offset, w.read_to, b.tenant, b.space, b.first_offset)
    return (
        sa.select(*columns)
        .outerjoin_from(watermarks, backlog, sa.and_(*waits))
        .where(w.log == sa.bindparam("log"))
    )


def move_one_mark(
    database: Database, log: str, reader: str, before: BacklogReport, now: BacklogReport
) -> bool:
    """The usual report, in one statement: one partition has moved on, and no space's backlog has changed.

    False if it is not that, or if another reader has written that partition's rows since.
    """
    moved = [
        (partition, mark) for partition, mark in now.marks.items() if mark != before.marks.get(partition)
    ]
    if len(moved) != 1 or now.waiting != before.waiting:
        return False
    ((partition, mark),) = moved
    values = {"l": log, "p": partition, "r": reader, "settled": mark.settled, "read": mark.read_to}
    return bool(database.change(_MOVE_MARK, values))


class WatermarkRows:
    def __init__(self, connection: sa.Connection, log: str) -> None:
        self._connection = connection
        self._log = log

    def waiting(self, tenant: str, space: str | None = None) -> tuple[int, int]:
        """How many turns wait, and how many bytes."""
        query = sa.select(sa.func.sum(b.turns), sa.func.sum(b.size)).where(self._of(tenant, space))
        turns, size = self._connection.execute(query).one()
        return int(turns or 0), int(size or 0)

    def report(self, reader: str, before: BacklogReport, now: BacklogReport) -> None:
        """`before` is what this reader reported last. Watermarks only move forward, whatever is replayed.

        Two workers may read one partition for a while. Its rows are always those of one reader, whole.
        """
        for partition, mark in sorted(now.marks.items()):
            old, new = ({k: v for k, v in one.waiting.items() if k[0] == partition} for one in (before, now))
            if (mark, new) != (before.marks.get(partition), old):
                self._report_partition(partition, reader, mark, old, new)

    def start_at(self, partition: int, offset: int) -> None:
        """Forgets what was seen past the watermark, and moves it forward to `offset`."""
        self._report_partition(partition, None, Mark(offset, offset), {}, {})

    def _report_partition(
        self,
        partition: int,
        reader: str | None,
        mark: Mark,
        old: dict[tuple[int, str, str], Waiting],
        new: dict[tuple[int, str, str], Waiting],
    ) -> None:
        execute, this = self._connection.execute, {"l": self._log, "p": partition}
        key = {"log": self._log, "partition": partition}
        while not (stored := execute(_LOCKED_MARK, this).first()):
            upsert(self._connection, watermarks, [key | {"next_offset": 0}], replace=False)
        if reader is None or stored.reader != reader:
            if reader and mark.read_to <= stored.next_offset:
                return  # a worker that was evicted, or one that replays, has nothing to add
            execute(_DELETE_PARTITION, this)
            old = {}
        settled = max(mark.settled, stored.next_offset)
        execute(_UPDATE_MARK, this | {"next_offset": settled, "read_to": mark.read_to, "reader": reader})
        if gone := [this | {"t": tenant, "s": space} for _, tenant, space in old.keys() - new.keys()]:
            execute(_DELETE_SPACE, gone)
        rows = [
            key | {"tenant": name[1], "space": name[2]} | waiting._asdict()
            for name, waiting in new.items()
            if old.get(name) != waiting
        ]
        upsert(self._connection, backlog, rows)

    def _of(self, tenant: str | None, space: str | None) -> sa.ColumnElement[bool]:
        named = [column == name for column, name in ((b.tenant, tenant), (b.space, space)) if name]
        return sa.and_(b.log == self._log, *named)
