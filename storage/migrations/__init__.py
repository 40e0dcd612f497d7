"""Brings a record store to this version's format."""

from pathlib import Path

import sqlalchemy as sa

from memstream.core.errors import ConfigurationError
from memstream.storage.database import Database

HEAD = "0005"
_ADVISORY_LOCK = 0x6D656D73


def migrate(database: Database) -> None:
    with database.reading() as connection:
        if _revision(connection) == HEAD:
            return

    from alembic import command, config, util  # slow to import, and seldom needed

    with database.writing() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        try:
            command.upgrade(settings, HEAD)
        except util.CommandError:
            raise ConfigurationError(
                f"the record store has format {_revision(connection)}, and this memstream knows up to "
                f"{HEAD}: upgrade memstream"
            ) from None


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision
