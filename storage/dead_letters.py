"""Records that can never succeed, kept with their cause until they are replayed or erased."""

import dataclasses
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from memstream.storage.database import upsert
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


class DeadLetterRows:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def add(self, refused: Iterable[Refused]) -> None:
        upsert(self._connection, dead_letters, [dataclasses.asdict(one) for one in refused], replace=False)

    def all(self, limit: int | None = None) -> list[Refused]:
        return self._find(limit=limit)

    def of(self, *, space: str | None, tenant: str) -> list[Refused]:
        return self._find(c.space == space if space else c.tenant == tenant)

    def count(self, *, space: str | None, tenant: str) -> int:
        query = sa.select(sa.func.count()).where(c.space == space if space else c.tenant == tenant)
        return self._connection.scalar(query) or 0

    def within(self, log: str, space: str, ranges: dict[int, tuple[int, int]]) -> list[Refused]:
        """A space's refusals among the given offsets of each partition, both ends included."""
        spans = [(c.partition == partition) & c.offset.between(*span) for partition, span in ranges.items()]
        return self._find(c.log == log, c.space == space, sa.or_(sa.false(), *spans))

    def delete(self, refused: Iterable[Refused]) -> None:
        for one in refused:
            this = (c.log == one.log) & (c.partition == one.partition) & (c.offset == one.offset)
            self._connection.execute(dead_letters.delete().where(this))

    def _find(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Refused]:
        query = sa.select(dead_letters).where(*conditions).order_by(c.at, c.offset).limit(limit)
        return [Refused(**row) for row in self._connection.execute(query).mappings()]
