"""Format 4: a turn can expire, and a user can confirm or reject a fact's replacement."""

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
