"""The handle on one space of one tenant: the only way to its records."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from memstream.storage import items, tables, tallies
from memstream.storage.commands import CommandRows
from memstream.storage.database import Database, in_chunks, upsert
from memstream.storage.journal import Journal, SpaceState
from memstream.storage.vectors import VectorRows

_STATE = sa.select(tables.spaces).where(tables.spaces.c.key == sa.bindparam("key"))
_LOCKED_STATE = _STATE.with_for_update()
_VERSION = _STATE.with_only_columns(tables.spaces.c.version)
_KNOWN = sa.select(
    sa.exists().where(
        tables.turns.c.space == sa.bindparam("key"),
        tables.turns.c.id.in_(sa.bindparam("ids", expanding=True)),
    )
    | sa.exists().where(tables.tombstones.c.scope.in_([sa.bindparam("key"), sa.bindparam("tenant")]))
)
_UPDATE_STATE = tables.spaces.update().where(tables.spaces.c.key == sa.bindparam("which"))


class Session:
    """One transaction on one space."""

    def __init__(self, connection: sa.Connection, state: SpaceState, generation: int) -> None:
        self.connection = connection
        self.state = state
        self.journal = Journal(connection, state)
        scope = (connection, state, self.journal)
        self.turns = items.TurnRows(*scope)
        self.revisions = items.RevisionRows(*scope)
        self.episodes = items.EpisodeRows(*scope)
        self.facts = items.FactRows(*scope)
        self.edits = items.EditRows(*scope)
        self.scenes = items.SceneRows(*scope)
        self.blocks = items.BlockRows(*scope)
        self.vectors = VectorRows(connection, state, generation)
        self.commands = CommandRows(connection)

    def may_know(self, turn_ids: Sequence[str], tenant_digest: str) -> bool:
        """As `Space.may_know`, within this transaction."""
        asked = _asked_if_known(self.state.key, turn_ids, tenant_digest)
        return any(self.connection.scalar(_KNOWN, some) for some in asked)

    def clear(self) -> None:
        """Deletes every record, and the space's name. Its counters of order stay, as do its tombstones."""
        kinds = (self.turns, self.revisions, self.episodes, self.facts, self.edits, self.scenes, self.blocks)
        for table in (*(rows.table for rows in kinds), tables.lineage):
            self.connection.execute(table.delete().where(table.c.space == self.state.key))
        self.vectors.remove_all()
        self.journal.clear()
        self.state.tenant = self.state.name = self.state.last_undated = self.state.last_said = None
        for name in tables.TALLIED:
            setattr(self.state, name, 0)
        self.state.counters = {}
        self.state.cut_seq = self.state.seq


@dataclass(frozen=True, slots=True)
class Space:
    key: str
    database: Database
    generation: int  # which embedder's vectors it reads and writes

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A snapshot. A space that was never written reads as empty."""
        with self.database.reading() as connection:
            row = connection.execute(_STATE, {"key": self.key}).mappings().first()
            yield Session(connection, SpaceState(**row) if row else SpaceState(key=self.key), self.generation)

    def version(self) -> int:
        """It rises with every change. Each recall asks for it, so it is cheaper than `read`."""
        return next((row.version for row in self.database.look(_VERSION, {"key": self.key})), 0)

    def may_know(self, turn_ids: Sequence[str], tenant_digest: str) -> bool:
        """False if none of these turns is stored, and nothing was ever erased here."""
        asked = _asked_if_known(self.key, turn_ids, tenant_digest)
        return any(self.database.look(_KNOWN, some)[0][0] for some in asked)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction under the space's row lock, so that what it reads stays true until it commits."""
        with self.database.writing() as connection:
            while not (row := connection.execute(_LOCKED_STATE, {"key": self.key}).mappings().first()):
                upsert(
                    connection, tables.spaces, [dataclasses.asdict(SpaceState(key=self.key))], replace=False
                )
            session = Session(connection, SpaceState(**row), self.generation)
            tally = tallies.Tally.of(session.state)
            yield session
            session.journal.write()
            tallies.replace(connection, tally, tallies.Tally.of(session.state))
            session.state.settle()
            # Only what changed, so that the table's other indexes are not written too.
            if changed := {name: new for name in row if (new := getattr(session.state, name)) != row[name]}:
                connection.execute(_UPDATE_STATE, changed | {"which": self.key})


def _asked_if_known(key: str, turn_ids: Sequence[str], tenant_digest: str) -> Iterator[dict[str, object]]:
    return ({"key": key, "tenant": tenant_digest, "ids": some} for some in in_chunks(turn_ids))
