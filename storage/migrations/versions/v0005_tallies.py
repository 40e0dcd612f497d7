"""Format 5: each space's row counts its records, and `tallies` sums those counts for each tenant."""

import json
from collections import Counter, defaultdict

import sqlalchemy as sa
from alembic import op

from memstream.core.ids import digest

revision = "0005"
down_revision = "0004"

_COUNTED = {
    "turns": "turns WHERE",
    "episodes": "episodes WHERE",
    "pending_episodes": "episodes WHERE state <> 'committed' AND",
    "facts": "facts WHERE status = 'current' AND",
    "scenes": "scenes WHERE",
    "blocks": "blocks WHERE",
}


def upgrade() -> None:
    for name in _COUNTED:
        op.add_column("spaces", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    counts = (f"{name} = (SELECT count(*) FROM {rows} space = spaces.key)" for name, rows in _COUNTED.items())
    op.execute(f"UPDATE spaces SET {', '.join(counts)}")
    for table, columns in (("spaces", ["tenant", "cut_at"]), ("episodes", ["failure"])):
        rows = sa.text(f"{columns[-1]} IS NOT NULL")
        op.create_index(
            f"{table}_by_{'_'.join(columns)}", table, columns, sqlite_where=rows, postgresql_where=rows
        )
    tallies = op.create_table(
        "tallies",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in _COUNTED),
        sa.Column("counters", sa.Text, nullable=False),
    )
    op.bulk_insert(tallies, _sums())


def _sums() -> list[dict[str, object]]:
    records, counters = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    spaces = sa.text(f"SELECT tenant, counters, {', '.join(_COUNTED)} FROM spaces WHERE tenant IS NOT NULL")
    for tenant, counted, *counts in op.get_bind().execute(spaces):
        records[tenant].update(dict(zip(_COUNTED, counts, strict=True)))
        counters[tenant].update(json.loads(counted))
    return [
        {"tenant": digest(tenant), "id": "migrated", "counters": json.dumps(counters[tenant]), **counts}
        for tenant, counts in records.items()
    ]
