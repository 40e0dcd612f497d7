"""Fills a record store with many users quickly, by copying the rows of a few under other names."""

import sqlalchemy as sa

from memstream.core.ids import DEFAULT_TENANT, space_key
from memstream.storage import tables, tallies
from memstream.storage.journal import SpaceState
from memstream.storage.store import RecordStore

_COPIED = ("turns", "episodes", "facts", "edits", "scenes", "blocks", "lineage", "vectors", "journal")


def user(number: int) -> str:
    return f"user-{number}"


def multiply(store: RecordStore, originals: int, total: int) -> None:
    """The first `originals` users exist, are consolidated, and are too small to be in Milvus."""
    copies = [
        {"called": user(number), "new": space_key(DEFAULT_TENANT, user(number))}
        | {"old": space_key(DEFAULT_TENANT, user(number % originals))}
        for number in range(originals, total)
    ]
    with store.database.writing() as connection:
        for table in (tables.spaces, *(tables.metadata.tables[name] for name in _COPIED)) if copies else ():
            key = table.c.key if table is tables.spaces else table.c.space
            new = {
                key.name: sa.bindparam("new", type_=sa.Text),
                "name": sa.bindparam("called", type_=sa.Text),
            }
            rows = sa.select(*(new.get(column.name, column) for column in table.c)).where(
                key == sa.bindparam("old")
            )
            connection.execute(table.insert().from_select(list(table.c), rows), copies)
        states = {row.key: SpaceState(**row._mapping) for row in connection.execute(sa.select(tables.spaces))}
        nothing = tallies.Tally.of(SpaceState(key=""))
        for copy in copies:
            tallies.replace(connection, nothing, tallies.Tally.of(states[copy["new"]]))
