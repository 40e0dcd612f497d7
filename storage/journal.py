"""What changed in a space, by version. Caches catch up from it, and it is the outbox of `changes`."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from memstream.core.records import Change
from memstream.storage.tables import journal

_KEEP_VERSIONS = 2000  # a cache further behind than this reloads
_INSERT = journal.insert()
_SINCE = (
    sa.select(journal.c.changes)
    .where(journal.c.space == sa.bindparam("space"), journal.c.version > sa.bindparam("after"))
    .order_by(journal.c.version)
)


@dataclass(slots=True, kw_only=True)
class SpaceState:
    """A space's row. A write transaction locks it, and stores it again if it was changed."""

    key: str
    tenant: str | None = None  # both None until the first write, and again once it is erased
    name: str | None = None
    seq: int = 0  # of the newest turn revision
    cut_seq: int = 0  # the episode stage's cursor
    cut_at: float | None = None  # when that stage is due, as long as it has turns to cut
    passages: int = 0  # of all the turns that were stored since format 4
    indexed: bool = False  # whether its vectors go to Milvus
    version: int = 0  # moves with every transaction that readers can see
    published_version: int = 0
    journal_floor: int = 0
    purges: int = 0  # erasures that the index must forget, and how many it has
    purged: int = 0
    last_undated: float | None = None  # the time given to the newest turn that came with none
    last_said: float | None = None  # when the turn that arrived last was said
    turns: int = 0  # this and the next five are `tables.TALLIED`
    episodes: int = 0
    pending_episodes: int = 0
    facts: int = 0
    scenes: int = 0
    blocks: int = 0
    counters: dict[str, int] = field(default_factory=dict)

    def settle(self) -> None:
        """Brings what follows from the other fields in line with them."""
        self.cut_at = None if self.cut_seq >= self.seq else self.cut_at or time.time()
        if not self.indexed:
            self.purged = self.purges

    def count(self, **amounts: int) -> None:
        added = {name: self.counters.get(name, 0) + amount for name, amount in amounts.items() if amount}
        self.counters = self.counters | added


class Journal:
    def __init__(self, connection: sa.Connection, state: SpaceState) -> None:
        self._connection = connection
        self._state = state
        self._noted: list[Change] = []

    def note(self, change: Change) -> None:
        self._noted.append(change)

    def since(self, version: int) -> list[Change] | None:
        """Changes after `version`, in order. None if the journal does not reach back that far."""
        if not self._state.journal_floor <= version <= self._state.version:
            return None
        entries = self._connection.scalars(_SINCE, {"space": self._state.key, "after": version})
        return [change for changes in entries for change in changes]

    def clear(self) -> None:
        """Drops every entry, which makes each cache reload."""
        self._noted.clear()
        self._state.version += 1
        self._state.published_version = self._state.version
        self._forget_through(self._state.version)

    def write(self) -> None:
        if self._noted:
            self._state.version += 1
            row = {"space": self._state.key, "version": self._state.version, "at": time.time()}
            self._connection.execute(_INSERT, row | {"changes": tuple(self._noted)})
            if self._state.published_version - self._state.journal_floor > 2 * _KEEP_VERSIONS:
                self._forget_through(self._state.published_version - _KEEP_VERSIONS)

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        return journal.c.space == self._state.key

    def _forget_through(self, version: int) -> None:
        self._connection.execute(journal.delete().where(self._mine, journal.c.version <= version))
        self._state.journal_floor = version
