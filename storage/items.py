"""The look-ups that each kind of record needs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from memstream.core.records import Block, Edit, Episode, EpisodeState, Fact, Revision, Scene, Turn
from memstream.storage import tables
from memstream.storage.database import in_chunks
from memstream.storage.rows import DerivedRows, Rows

_INSERT_TURN = tables.turns.insert()
_ASSIGN = tables.turns.update().where(
    tables.turns.c.space == sa.bindparam("key"), tables.turns.c.id.in_(sa.bindparam("ids", expanding=True))
)


def _sortable(moment: datetime, tie: object) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S%f}{tie:0>24}"


def _below(table: sa.Table, log: str, ends: dict[int, int]) -> sa.ColumnElement[bool]:
    """What came through another log came before this one."""
    c = table.c
    return sa.or_(c.log != log, *((c.log_partition == p) & (c.log_offset < end) for p, end in ends.items()))


def past_its_expiry(now: float) -> sa.ColumnElement[bool]:
    return tables.turns.c.erase_at <= now


def too_old(oldest_kept: float) -> list[sa.ColumnElement[bool]]:
    """A turn with no expiry of its own is too old by its date or, if that is wrong, by its arrival."""
    c, moment = tables.turns.c, datetime.fromtimestamp(oldest_kept, UTC)
    return [
        c.erase_at.is_(None) & old for old in (c.sort_key < _sortable(moment, 0), c.arrived_at < oldest_kept)
    ]


class TurnRows(Rows[Turn]):
    table, record, kind, order = tables.turns, Turn, "turn", "sort_key"
    tallied_by = "id"

    def add(self, new: Sequence[Turn]) -> None:
        """Spares `put`'s look for turns to replace. The database refuses one that is already stored."""
        if new:
            self._connection.execute(_INSERT_TURN, [self._row(turn) for turn in new])
            self._put_on_the_tally(new)
            self._note((turn.id for turn in new), "added", "")

    def sort_key(self, item: Turn) -> str:
        return _sortable(item.said_at, item.position)

    def in_order(self, ids: Iterable[str]) -> list[Turn]:
        return sorted(self.having("id", ids), key=lambda turn: (turn.said_at, turn.position))

    def between(self, after_seq: int, through_seq: int) -> list[Turn]:
        """Turns that were first written or last edited in this range, in order of first arrival."""
        columns = (self.table.c.position, self.table.c.seq)
        turns = {t.id: t for column in columns for t in self._find(column > after_seq, column <= through_seq)}
        return sorted(turns.values(), key=lambda turn: turn.position)

    def count_after(self, seq: int) -> int:
        return self.count(self.table.c.seq > seq)

    def below(self, log: str, ends: dict[int, int]) -> dict[str, str]:
        """The conversation of each turn whose current text was written below `ends`."""
        query = sa.select(self.table.c.id, self.table.c.conversation)
        rows = self._connection.execute(query.where(self._mine, _below(self.table, log, ends)))
        return {row.id: row.conversation for row in rows}

    def ids_in(self, conversation: str | None) -> list[str]:
        """Of one conversation, or of all."""
        c = self.table.c
        which = sa.true() if conversation is None else c.conversation == conversation
        return list(self._connection.scalars(sa.select(c.id).where(self._mine, which)))

    def expired(self, now: float, oldest_kept: float | None) -> list[str]:
        """The ids of the turns whose time is up."""
        reasons = [past_its_expiry(now), *([] if oldest_kept is None else too_old(oldest_kept))]
        return list(self._connection.scalars(sa.select(self.table.c.id).where(self._mine, sa.or_(*reasons))))

    def assign(self, episode_ids: dict[str, str]) -> None:
        members: defaultdict[str, list[str]] = defaultdict(list)
        for turn_id, episode_id in episode_ids.items():
            members[episode_id].append(turn_id)
        for episode_id, turn_ids in members.items():
            for some in in_chunks(turn_ids):
                self._connection.execute(_ASSIGN, {"key": self._space, "ids": some, "episode_id": episode_id})


class RevisionRows(Rows[Revision]):
    table, record, order = tables.revisions, Revision, "replaced_at"

    def below(self, log: str, ends: dict[int, int]) -> list[Revision]:
        return list(self._find(_below(self.table, log, ends)))


class EpisodeRows(Rows[Episode]):
    table, record, kind, order = tables.episodes, Episode, "episode", "sort_key"
    tallied_by = "state"

    def tallied_as(self, value: str) -> tuple[str, ...]:
        return ("episodes",) if value == "committed" else ("episodes", "pending_episodes")

    def sort_key(self, item: Episode) -> str:
        return _sortable(item.said.start, item.first_seq)

    def in_state(self, state: EpisodeState, limit: int | None = None) -> list[Episode]:
        return list(self._find(self.table.c.state == state, order=self.table.c.first_seq, limit=limit))

    def due(self, now: float, limit: int) -> list[Episode]:
        """Episodes whose model is to be tried again."""
        c = self.table.c
        return list(self._find(c.due_at <= now, c.state == "committed", order=c.due_at, limit=limit))

    def unfinished(self, through_seq: int) -> int:
        c = self.table.c
        return self.count(c.state.in_(["open", "cut", "formed", "provisional"]), c.first_seq <= through_seq)


class FactRows(DerivedRows[Fact]):
    table, record, kind, order = tables.facts, Fact, "fact", "sort_key"
    tallied_by = "status"

    def tallied_as(self, value: str) -> tuple[str, ...]:
        return ("facts",) if value == "current" else ()

    def sort_key(self, item: Fact) -> str:
        return _sortable(item.said_at, item.id)

    def sources(self, item: Fact) -> Iterable[str]:
        return item.lineage + item.turn_ids

    def for_profiles(self, participant: str | None) -> list[Fact]:
        c = self.table.c
        whose = sa.true() if participant is None else c.subject == participant
        return list(self._find(whose, c.pruned == sa.false(), order=c.sort_key))

    def signatures(self, subject: str, version: int) -> dict[str, str]:
        """Those of the subject's facts that are not retracted."""
        c = self.table.c
        query = sa.select(c.id, c.signature).where(
            self._mine, c.signature_version == version, c.subject == subject, c.status != "retracted"
        )
        return {row.id: row.signature for row in self._connection.execute(query)}

    def signed_before(self, version: int, limit: int) -> list[Fact]:
        return list(self._find(self.table.c.signature_version < version, limit=limit))

    def due(self, now: float, limit: int) -> list[Fact]:
        return list(self._find(self.table.c.prune_at <= now, limit=limit))

    def pruned_before(self, ids: Sequence[str], moment: float) -> list[str]:
        """Those of these facts whose pruning is due before then."""
        c = self.table.c
        query = sa.select(c.id).where(self._mine, c.prune_at < moment)
        return [
            one for some in in_chunks(ids) for one in self._connection.scalars(query.where(c.id.in_(some)))
        ]

    def postpone_pruning(self, ids: Sequence[str], until: float) -> None:
        c = self.table.c
        for chunk in in_chunks(ids):
            update = self.table.update().where(self._mine, c.id.in_(chunk), c.prune_at.is_not(None))
            self._connection.execute(update.values(prune_at=until))


class EditRows(DerivedRows[Edit]):
    table, record, order = tables.edits, Edit, "at"

    def sources(self, item: Edit) -> Iterable[str]:
        return item.lineage


class SceneRows(Rows[Scene]):
    table, record, kind, order = tables.scenes, Scene, "scene", "sort_key"
    tallied_by = "id"

    def sort_key(self, item: Scene) -> str:
        return _sortable(item.said.start, item.id)

    def latest_ids(self, limit: int) -> list[str]:
        c = self.table.c
        return list(
            self._connection.scalars(
                sa.select(c.id).where(self._mine).order_by(c.last_seq.desc()).limit(limit)
            )
        )


class BlockRows(DerivedRows[Block]):
    table, record, kind, order = tables.blocks, Block, "block", "number"
    tallied_by = "id"

    def sources(self, item: Block) -> Iterable[str]:
        return (span.turn_id for span in item.spans)

    def last(self) -> Block | None:
        return next(iter(list(self._find(order=self.table.c.number.desc(), limit=1))), None)
