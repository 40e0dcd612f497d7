"""The journals' entries that are yet to be published on `changes`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from memstream.core.records import Change
from memstream.storage.database import Database
from memstream.storage.tables import UNPUBLISHED, journal, spaces

ENTRIES_AT_ONCE = 512

_ENTRIES = (
    sa.select(spaces.c.key, spaces.c.tenant, spaces.c.name, journal.c.version, journal.c.changes)
    .join(journal, (journal.c.space == spaces.c.key) & (journal.c.version > spaces.c.published_version))
    .where(spaces.c.key.in_(sa.bindparam("keys", expanding=True)))
    .order_by(spaces.c.key, journal.c.version)
    .limit(ENTRIES_AT_ONCE)
)
_LEFT_BEHIND = sa.select(spaces.c.key).where(
    UNPUBLISHED,
    sa.exists().where(
        journal.c.space == spaces.c.key,
        journal.c.version == spaces.c.published_version + 1,
        journal.c.at < sa.bindparam("before"),
    ),
)
_MARK = (
    spaces.update()
    .where(spaces.c.key == sa.bindparam("which"), spaces.c.published_version < sa.bindparam("through"))
    .values(published_version=sa.bindparam("through"))
)


class Entry(NamedTuple):
    key: str
    tenant: str | None  # both None once the space is erased
    name: str | None
    version: int
    changes: tuple[Change, ...]


class OutboxRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def entries(self, keys: Iterable[str]) -> list[Entry]:
        """Each space's in order, and at most `ENTRIES_AT_ONCE` in all."""
        return [Entry(*row) for row in self._database.look(_ENTRIES, {"keys": list(keys)})]

    def left_behind(self, before: float) -> list[str]:
        """Keys of the spaces with an entry from before then, as a process that was killed leaves them."""
        return [row.key for row in self._database.look(_LEFT_BEHIND, {"before": before})]

    def mark_published(self, versions: Mapping[str, int]) -> None:
        rows = [{"which": key, "through": version} for key, version in versions.items()]
        if self._database.is_sqlite:
            with self._database.writing() as connection:
                connection.execute(_MARK, rows)
        else:  # one by one, so that no space's row stays locked while this waits for another's
            for row in rows:
                self._database.change(_MARK, row)
