"""Format 4: a turn can expire, and a user can confirm or reject a fact's replacement.

A space says whether it is in Milvus, as all were until now, and when its turns are due to be cut. New vectors
are stored in half precision. Stored ones stay as they are, and are told apart by their length.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("turns", sa.Column("erase_at", sa.Double))
    op.create_index("turns_by_erase_at", "turns", ["erase_at"])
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
        where = sa.text(condition)
        op.create_index(f"spaces_{name}", "spaces", ["key"], sqlite_where=where, postgresql_where=where)
