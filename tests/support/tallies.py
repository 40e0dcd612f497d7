"""Compares the counts that writes keep up with a count of the records themselves."""

from collections import Counter
from contextlib import closing

import sqlalchemy as sa

from memstream.storage import tables, tallies
from memstream.storage.store import RecordStore

_COUNTED = {
    "turns": (tables.turns, sa.true()),
    "episodes": (tables.episodes, sa.true()),
    "pending_episodes": (tables.episodes, tables.episodes.c.state != "committed"),
    "facts": (tables.facts, tables.facts.c.status == "current"),
    "scenes": (tables.scenes, sa.true()),
    "blocks": (tables.blocks, sa.true()),
}


def assert_tallies_are_right(settings):
    with closing(RecordStore.open(settings)) as store:
        the_tallies_match_the_records(store)


def the_tallies_match_the_records(store):
    with store.database.reading() as connection:
        spaces = connection.execute(sa.select(tables.spaces)).mappings().all()
        for name, (table, condition) in _COUNTED.items():
            counted = Counter(connection.scalars(sa.select(table.c.space).where(condition)))
            assert Counter({space["key"]: space[name] for space in spaces}) == counted, name
        for tenant in {space["tenant"] for space in spaces} - {None}:
            own = [space for space in spaces if space["tenant"] == tenant]
            counters = sum((Counter(space["counters"]) for space in own), Counter())
            sums = {name: sum(space[name] for space in own) for name in _COUNTED}
            assert tallies.totals(connection, tenant) == sums | {"counters": counters}
        of_all_tenants = connection.scalars(sa.select(tables.tallies.c.turns))
        assert sum(of_all_tenants) == sum(space["turns"] for space in spaces)
