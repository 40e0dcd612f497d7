"""Records that can never succeed, kept with their cause until they are replayed, erased or pruned."""

import dataclasses
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from memstream.storage import tombstones
from memstream.storage.database import Database, upsert
from memstream.storage.tables import dead_letters

c = dead_letters.c


@dataclass(frozen=True, slots=True, kw_only=True)
class Refused:
    log: str
    partition: int
    offset: int
    code: str
    cause: str
    key: bytes | None
    value: bytes
    # As far as the record could be read, so that an erasure finds it. All four are digests.
    tenant: str | None = None
    space: str | None = None
    turn_id: str | None = None
    conversation: str | None = None
    at: float = field(default_factory=time.time)


_SPAN = sa.select(dead_letters).where(
    c.log == sa.bindparam("log"),
    c.partition == sa.bindparam("partition"),
    c.offset.between(sa.bindparam("first"), sa.bindparam("last")),
)
_SPAN_OF_SPACE = _SPAN.where(c.space == sa.bindparam("owner")).order_by(c.offset)
_SPAN_OF_TENANT = _SPAN.where(c.tenant == sa.bindparam("owner")).order_by(c.offset)


def within(
    database: Database, log: str, ranges: dict[int, tuple[int, int]], *, space: str | None, tenant: str
) -> list[Refused]:
    """Refusals among the given offsets of each partition, both ends included."""
    query, scope = _SPAN_OF_SPACE if space else _SPAN_OF_TENANT, {"log": log, "owner": space or tenant}
    return [
        Refused(**row._mapping)
        for partition, (first, last) in ranges.items()
        for row in database.look(query, scope | {"partition": partition, "first": first, "last": last})
    ]


class DeadLetterRows:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def add(self, refused: Iterable[Refused]) -> list[Refused]:
        """Stores and returns those that no erasure covers."""
        kept = [one for one in refused if not self._is_erased(one)]
        upsert(self._connection, dead_letters, [dataclasses.asdict(one) for one in kept], replace=False)
        return kept

    def delete_erased(self, log: str, *, space: str | None, tenant: str) -> None:
        self.delete([one for one in self.of(space=space, tenant=tenant) if self._is_erased(one, log)])

    def all(self, limit: int | None = None) -> list[Refused]:
        return self._find(limit=limit)

    def of(self, *, space: str | None, tenant: str) -> list[Refused]:
        return self._find(c.space == space if space else c.tenant == tenant)

    def count(self, *, space: str | None, tenant: str) -> int:
        query = sa.select(sa.func.count()).where(c.space == space if space else c.tenant == tenant)
        return self._connection.scalar(query) or 0

    def with_id(self, record_id: str, tenant: str) -> list[Refused]:
        return self._find(c.tenant == tenant, c.turn_id == tombstones.selector("turn", record_id))

    def prune(self, log: str, oldest: dict[int, int], before: float) -> None:
        """Deletes old ones that the log no longer holds. One that it holds would come back in a replay."""
        gone = [(c.partition == partition) & (c.offset < offset) for partition, offset in oldest.items()]
        self._connection.execute(dead_letters.delete().where(c.at < before, sa.or_(c.log != log, *gone)))

    def delete(self, refused: Iterable[Refused]) -> None:
        for one in refused:
            this = (c.log == one.log) & (c.partition == one.partition) & (c.offset == one.offset)
            self._connection.execute(dead_letters.delete().where(this))

    def _is_erased(self, one: Refused, log: str | None = None) -> bool:
        selectors = list(filter(None, (tombstones.EVERYTHING, one.turn_id, one.conversation)))
        # What came through another log came before this one.
        position = (one.partition, one.offset) if log in (None, one.log) else (0, -1)
        written = [tombstones.Written(selectors, *position)]
        return tombstones.erased(
            self._connection, filter(None, (one.space, one.tenant)), log or one.log, written
        )[0]

    def _find(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Refused]:
        query = sa.select(dead_letters).where(*conditions).order_by(c.at, c.offset).limit(limit)
        return [Refused(**row) for row in self._connection.execute(query).mappings()]
