"""Each tenant's counts of records, kept up by every write, so that `status` need not visit its spaces.

A tenant's counts are the sum of its rows. A write adds to any row that no other transaction holds, or to a
new one, so that writers of different spaces never wait for each other.
"""

from collections import Counter
from typing import Any, NamedTuple

import sqlalchemy as sa

from memstream.core.ids import digest, new_id
from memstream.storage.database import upsert
from memstream.storage.journal import SpaceState
from memstream.storage.tables import TALLIED, tallies

_ROWS = sa.select(tallies).where(tallies.c.tenant == sa.bindparam("whose"))
_A_FREE_ROW = _ROWS.limit(1).with_for_update(skip_locked=True)
_ADD = (
    tallies.update()
    .where(
        tallies.c.tenant == sa.bindparam("whose"),
        tallies.c.id == _A_FREE_ROW.with_only_columns(tallies.c.id).correlate(None).scalar_subquery(),
    )
    .values({name: tallies.c[name] + sa.bindparam(f"more_{name}") for name in TALLIED})
)


class Tally(NamedTuple):
    """What one space adds to its tenant's counts."""

    tenant: str | None
    records: tuple[int, ...]  # in the order of `TALLIED`
    counters: dict[str, int]

    @classmethod
    def of(cls, state: SpaceState) -> "Tally":
        return cls(state.tenant, tuple(getattr(state, name) for name in TALLIED), state.counters)


def replace(connection: sa.Connection, before: Tally, now: Tally) -> None:
    """A space has no tenant before its first turn, nor once it is erased."""
    for tenant in {before.tenant, now.tenant} if before != now else ():
        records, counters = Counter[str](), Counter[str]()
        for sign, one in ((-1, before), (1, now)):
            if one.tenant == tenant:
                records.update({name: sign * n for name, n in zip(TALLIED, one.records, strict=True)})
                counters.update({name: sign * n for name, n in one.counters.items()})
        if tenant:
            _add(connection, digest(tenant), records, counters)


def totals(connection: sa.Connection, tenant: str) -> dict[str, Any]:
    rows, counters = connection.execute(_ROWS, {"whose": digest(tenant)}).mappings().all(), Counter[str]()
    for row in rows:
        counters.update(row["counters"])
    return {name: sum(row[name] for row in rows) for name in TALLIED} | {"counters": +counters}


def _add(connection: sa.Connection, tenant: str, records: Counter[str], counters: Counter[str]) -> None:
    more = {f"more_{name}": records[name] for name in TALLIED}
    if not any(counters.values()) and connection.execute(_ADD, more | {"whose": tenant}).rowcount:
        return
    if row := connection.execute(_A_FREE_ROW, {"whose": tenant}).mappings().first():
        records.update({name: row[name] for name in TALLIED})
        counters.update(row["counters"])
    key = {"tenant": tenant, "id": row["id"] if row else new_id()}
    upsert(connection, tallies, [key | dict(records) | {"counters": dict(counters)}])
