"""What was erased, as digests and offsets, so that a late or replayed record cannot bring it back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from memstream.core.ids import selector as selector
from memstream.storage.commands import Command
from memstream.storage.database import in_chunks, upsert
from memstream.storage.tables import tombstones

EVERYTHING = "*"

_COVERING = sa.select(tombstones.c.selector, tombstones.c.ends).where(
    tombstones.c.scope.in_(sa.bindparam("scopes", expanding=True)),
    tombstones.c.selector.in_(sa.bindparam("selectors", expanding=True)),
    tombstones.c.log == sa.bindparam("log"),
)


class Written(NamedTuple):
    """A record of the log, and the selectors that would erase it."""

    selectors: Sequence[str]
    partition: int
    offset: int


def selectors_of(turn_id: str, conversation: str) -> tuple[str, ...]:
    return EVERYTHING, selector("turn", turn_id), selector("conversation", conversation)


def bury(connection: sa.Connection, command: Command, selectors: Iterable[str]) -> None:
    row = {"scope": command.space or command.tenant, "command_id": command.id, "log": command.log}
    rows = [row | {"selector": one, "ends": command.ends} for one in set(selectors)]
    upsert(connection, tombstones, rows, replace=False)


def erased(
    connection: sa.Connection, scopes: Iterable[str], log: str, records: Sequence[Written]
) -> list[bool]:
    """For each record, whether a tombstone in one of the scopes covers it."""
    place = {"scopes": list(scopes), "log": log}
    below: dict[tuple[str, int], int] = {}
    for chunk in in_chunks(list({one for record in records for one in record.selectors})):
        for one, ends in connection.execute(_COVERING, place | {"selectors": chunk}):
            for partition, end in ends.items():
                below[one, partition] = max(end, below.get((one, partition), 0))
    return [any(r.offset < below.get((one, r.partition), -1) for one in r.selectors) for r in records]
