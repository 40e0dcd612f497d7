"""What was erased, as digests and offsets, so that a late or replayed record cannot bring it back."""

from collections.abc import Iterable

import sqlalchemy as sa

from memstream.core.ids import digest
from memstream.storage.commands import Command
from memstream.storage.database import in_chunks, upsert
from memstream.storage.tables import tombstones

EVERYTHING = "*"


def selector(field: str, value: str | None) -> str:
    return digest(field, value)


def bury(connection: sa.Connection, command: Command, selectors: Iterable[str]) -> None:
    row = {"scope": command.space or command.tenant, "command_id": command.id, "log": command.log}
    rows = [row | {"selector": one, "ends": command.ends} for one in set(selectors)]
    upsert(connection, tombstones, rows, replace=False)


def erased_below(
    connection: sa.Connection, scopes: Iterable[str], selectors: Iterable[str], log: str
) -> dict[tuple[str, int], int]:
    """For each selector and partition, the offset below which a matching record is erased."""
    c = tombstones.c
    query = sa.select(c.selector, c.ends).where(c.scope.in_(list(scopes)), c.log == log)
    below: dict[tuple[str, int], int] = {}
    for chunk in in_chunks(list(set(selectors))):
        for one, ends in connection.execute(query.where(c.selector.in_(chunk))):
            for partition, end in ends.items():
                below[one, partition] = max(end, below.get((one, partition), 0))
    return below
