"""Format 4: a turn can expire, and a user can confirm or reject a fact's replacement.

A space says whether it is in Milvus, as all were until now, and when its turns are due to be cut. New vectors
are stored in half precision. Stored ones stay as they are, and are told apart by their length.
Indexes leave out the rows that nothing looks up through them.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_MADE_SPARSE = (
    ("episodes", ["due_at"]),
    ("facts", ["prune_at"]),
    ("facts", ["space", "ended_by"]),
    ("facts", ["space", "doubted_by"]),
    ("edits", ["space", "cause_id"]),
)


def upgrade() -> None:
    op.add_column("turns", sa.Column("erase_at", sa.Double))
    _index_some("turns_by_erase_at", "turns", ["erase_at"], sa.text("erase_at IS NOT NULL"))
    op.create_index("turns_by_space_arrived_at", "turns", ["space", "arrived_at"])
    op.add_column("facts", sa.Column("confirmed_end", sa.Text))
    op.add_column("facts", sa.Column("rejected_ends", sa.Text, nullable=False, server_default="[]"))
    op.drop_index("spaces_by_tenant", "spaces")
    op.create_index("spaces_by_tenant_name", "spaces", ["tenant", "name"])
    op.add_column("spaces", sa.Column("passages", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("spaces", sa.Column("indexed", sa.Boolean, nullable=False, server_default=sa.true()))
    op.add_column("spaces", sa.Column("cut_at", sa.Double))
    op.add_column("spaces", sa.Column("last_said", sa.Double))
    op.execute("UPDATE spaces SET cut_at = 0 WHERE cut_seq < seq")
    op.create_index("spaces_by_cut_at", "spaces", ["cut_at"])
    op.create_index("spaces_by_indexed", "spaces", ["indexed"])
    for name, condition in (("unpublished", "published_version < version"), ("unpurged", "purged < purges")):
        _index_some(f"spaces_{name}", "spaces", ["key"], sa.text(condition))
    for table, columns in _MADE_SPARSE:
        name = f"{table}_by_{'_'.join(columns)}"
        op.drop_index(name, table)
        _index_some(name, table, columns, sa.text(f"{columns[-1]} IS NOT NULL"))
    op.drop_index("vectors_by_pending_space", "vectors")
    _index_some(
        "vectors_by_pending_space", "vectors", ["pending", "space"], sa.column("pending") == sa.true()
    )


def _index_some(name: str, table: str, columns: list[str], rows: sa.ClauseElement) -> None:
    op.create_index(name, table, columns, sqlite_where=rows, postgresql_where=rows)
