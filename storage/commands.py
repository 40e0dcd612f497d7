"""Flushes, erasures and corrections: each is recorded once, so that a replay changes nothing."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from memstream.storage.database import in_chunks, upsert
from memstream.storage.tables import commands, tombstones

CommandState = Literal["parked", "ready", "cut", "done"]
"""Parked until the watermarks pass `ends`. A flush is then ready to cut episodes at `seq`, and then cut."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    id: str  # a digest of the tenant and the sender's id
    kind: Literal["flush", "forget", "steer"]
    tenant: str  # a digest
    space: str | None  # a key, or None for a whole tenant
    log: str
    ends: dict[int, int]
    state: CommandState = "parked"
    seq: int = 0
    outcome: dict[str, Any] = field(default_factory=dict)
    at: float = field(default_factory=time.time)


BY_ID = sa.select(commands).where(commands.c.id == sa.bindparam("id"))
PARKED = sa.select(commands).where(commands.c.state == "parked").order_by(commands.c.seq)


class CommandRows:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def one(self, command_id: str) -> Command | None:
        row = self._connection.execute(BY_ID, {"id": command_id}).mappings().first()
        return Command(**row) if row else None

    def in_state(self, state: CommandState, space: str | None = None) -> list[Command]:
        return self._find(commands.c.state == state, commands.c.space == space if space else sa.true())

    def add(self, command: Command) -> None:
        upsert(self._connection, commands, [dataclasses.asdict(command)], replace=False)

    def move(self, command: Command, state: CommandState, **changes: Any) -> None:
        """Compare and set: of two workers that hold the command, one moves it."""
        update = commands.update().where(commands.c.id == command.id, commands.c.state == command.state)
        self._connection.execute(update.values(state=state, **changes))

    def tally(self, command_id: str, **amounts: int) -> None:
        mine = commands.c.id == command_id
        outcome = self._connection.execute(
            sa.select(commands.c.outcome).where(mine).with_for_update()
        ).scalar_one()
        outcome |= {name: outcome.get(name, 0) + amount for name, amount in amounts.items()}
        self._connection.execute(commands.update().where(mine).values(outcome=outcome))

    def done_before(self, log: str, moment: float) -> list[Command]:
        c = commands.c
        return self._find(c.state == "done", c.log == log, c.at < moment)

    def delete(self, done: Sequence[Command]) -> None:
        """With their tombstones."""
        for chunk in in_chunks([command.id for command in done]):
            self._connection.execute(tombstones.delete().where(tombstones.c.command_id.in_(chunk)))
            self._connection.execute(commands.delete().where(commands.c.id.in_(chunk)))

    def _find(self, *conditions: sa.ColumnElement[bool]) -> list[Command]:
        rows = self._connection.execute(sa.select(commands).where(*conditions).order_by(commands.c.seq))
        return [Command(**row) for row in rows.mappings()]
