"""What recall searches in one space, held in the reading process and kept up with the record store."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from memstream.agents.models.requests.model import AREAS, RequestModel
from memstream.agents.models.statements.model import Floats
from memstream.agents.recall.cache.columns import Column
from memstream.agents.recall.cache.fact_table import FactTable
from memstream.agents.recall.cache.item_index import ItemIndex
from memstream.agents.recall.cache.turn_table import TurnTable
from memstream.core.records import Borrowed, Change, Embedding, Fact, ItemKind
from memstream.storage import tables
from memstream.storage.database import in_chunks
from memstream.storage.space import Session

_NOVELTY = np.dtype([("rows", np.intp, 3), ("value", np.float32)])
_FACT_BYTES = 4000
_STALE_ROWS = 1000  # a view is reloaded once it holds more replaced rows than this, and than live ones


class SpaceView:
    """Not thread-safe. After `catch_up` it gives the same results as a view loaded afresh."""

    def __init__(
        self,
        kinds: Collection[ItemKind],
        turn_table: TurnTable,
        vector_bytes: int,
        requests: RequestModel | None = None,
    ) -> None:
        self.requests = requests
        self.version: int | None = None
        self.turn_table = turn_table
        self.item_indexes = {kind: ItemIndex() for kind in ("turn", "fact", *kinds)}
        self._kinds = list(dict.fromkeys(("turn", "fact", "episode", *kinds)))
        self.facts: dict[str, Fact] = {}
        self.fact_table = FactTable()
        self.passage_areas = Column(np.float32, len(AREAS))  # those that each passage constrains
        self.first_passages = Column(np.intp)  # each turn's, or -1 while it has none
        self.novelty = Column(
            _NOVELTY
        )  # each turn's, once measured, and the passages that it was measured on
        self.facts_of_turn: dict[str, dict[str, Fact]] = {}  # with those that are not indexed
        self.borrowed: dict[str, list[Borrowed]] = {}  # by turn
        self.borrowing = Column(np.bool_)  # whether each turn is among those
        self._consolidated: set[str] = set()  # turns whose facts are here
        self._turns_of: dict[str, tuple[str, ...]] = {}  # of each fact and episode
        self.memo: dict[int, dict[Any, Any]] = {}  # what readers worked out about a turn, until it is edited
        self._vector_bytes = vector_bytes

    @property
    def bytes(self) -> int:
        item_indexes = sum(item_index.bytes for item_index in self.item_indexes.values())
        areas = self.passage_areas.values.nbytes
        return item_indexes + areas + self.turn_table.bytes + len(self.facts) * _FACT_BYTES

    @property
    def pending_turns(self) -> int:
        """Documents are in no episode, and give no facts."""
        return int(np.count_nonzero(self.turn_table.speaker.values >= 0)) - len(self._consolidated)

    def catch_up(self, session: Session) -> bool:
        """False if a new view must be loaded instead, which is also how erased text leaves this process."""
        if self.version is None:
            self._load(session, {kind: _ids(session, kind) for kind in self._kinds})
        elif self.version != session.state.version:
            changes = session.journal.since(self.version)
            if changes is None or any(map(_removes_text, changes)) or self._mostly_stale():
                return False
            changed = {kind: [change.id for change in changes if change.kind == kind] for kind in self._kinds}
            self._load(session, {kind: list(dict.fromkeys(ids)) for kind, ids in changed.items() if ids})
        self.version = session.state.version
        return True

    def _load(self, session: Session, changed: Mapping[ItemKind, Sequence[str]]) -> None:
        session.vectors.refuse_if_replaced()
        loaders: dict[ItemKind, Callable[[Session, Sequence[str]], None]] = {
            "turn": self._load_turns,
            "fact": self._load_facts,
            "episode": self._load_episodes,
            "scene": self._load_scenes,
            "block": self._load_blocks,
        }
        for kind, ids in changed.items():
            for chunk in in_chunks(ids):
                if kind in self.item_indexes:
                    self.item_indexes[kind].remove(chunk)
                loaders[kind](session, chunk)
                if (
                    sum(item_index.vector_bytes for item_index in self.item_indexes.values())
                    > self._vector_bytes
                ):
                    for item_index in self.item_indexes.values():
                        item_index.release_vectors()

    def _load_turns(self, session: Session, ids: Sequence[str]) -> None:
        turns = session.turns.get(ids)
        self.turn_table.put(list(turns.values()))
        self._consolidated.update(turn.id for turn in turns.values() if turn.is_fact)
        numbers = self.turn_table.numbers
        for turn_id in turns:
            self.memo.pop(numbers[turn_id], None)
        rows, item_index = _vectors(session, "turn", turns), self.item_indexes["turn"]
        stating = [turns[row.item_id].kind == "turn" and turns[row.item_id].role == "user" for row in rows]
        self.passage_areas.extend(self._areas(rows, stating))
        item_index.add(
            [
                (row, turns[row.item_id].indexed_text(row.start, row.end or None), [numbers[row.item_id]])
                for row in rows
            ]
        )
        added = len(self.turn_table) - len(self.first_passages.values)
        self.first_passages.extend([-1] * added)
        self.borrowing.extend([False] * added)
        self.novelty.extend(np.zeros(added, _NOVELTY))
        for turn_id in turns:
            self.first_passages.values[numbers[turn_id]] = item_index.rows_of.get(turn_id, [-1])[0]

    def _areas(self, rows: Sequence[Embedding], wanted: Sequence[bool]) -> Floats:
        areas = np.zeros((len(rows), len(AREAS)), np.float32)
        if self.requests and any(wanted):
            vectors = np.array([row.vector for row, own in zip(rows, wanted, strict=True) if own], np.float32)
            areas[np.array(wanted)] = self.requests.constrained_areas(vectors)
        return areas

    def _load_facts(self, session: Session, ids: Sequence[str]) -> None:
        for fact_id in ids:
            self.facts.pop(fact_id, None)
            for turn_id in self._turns_of.pop(fact_id, ()):
                self.facts_of_turn[turn_id].pop(fact_id, None)
        facts = session.facts.get(ids)
        for fact in facts.values():
            self._turns_of[fact.id] = fact.turn_ids
            for turn_id in fact.turn_ids:
                self.facts_of_turn.setdefault(turn_id, {})[fact.id] = fact
        rows = _vectors(session, "fact", facts)
        kept = [facts[row.item_id] for row in rows]
        self.facts.update((fact.id, fact) for fact in kept)
        self.fact_table.extend(kept, self._areas(rows, [True] * len(rows)))
        self._index("fact", rows, {fact.id: (fact.text, fact.turn_ids) for fact in kept})

    def _load_episodes(self, session: Session, ids: Sequence[str]) -> None:
        before = [turn_id for episode_id in ids for turn_id in self._turns_of.pop(episode_id, ())]
        for turn_id in before:
            self._consolidated.discard(turn_id)
            self.borrowed.pop(turn_id, None)
        episodes = session.episodes.having("id", ids)
        for episode in (episode for episode in episodes if episode.event_time):  # it has been consolidated
            self._turns_of[episode.id] = episode.turn_ids
            self._consolidated.update(episode.turn_ids)
            for part in episode.borrowed:
                self.borrowed.setdefault(part.turn_id, []).append(part)
        numbers = self.turn_table.numbers
        for turn_id in numbers.keys() & {
            *before,
            *(part.turn_id for one in episodes for part in one.borrowed),
        }:
            self.borrowing.values[numbers[turn_id]] = turn_id in self.borrowed
        if "episode" in self.item_indexes:
            items = {episode.id: (episode.narrative, episode.turn_ids) for episode in episodes}
            self._index("episode", _vectors(session, "episode", items), items)

    def _load_scenes(self, session: Session, ids: Sequence[str]) -> None:
        items: dict[str, tuple[str, list[str]]] = {
            scene.id: (scene.summary, []) for scene in session.scenes.having("id", ids)
        }
        for episode in session.episodes.having("scene_id", items):
            items[str(episode.scene_id)][1].extend(episode.turn_ids)
        self._index("scene", _vectors(session, "scene", items), items)

    def _load_blocks(self, session: Session, ids: Sequence[str]) -> None:
        items = {
            block.id: (block.summary, [span.turn_id for span in block.spans])
            for block in session.blocks.having("id", ids)
        }
        self._index("block", _vectors(session, "block", items), items)

    def _index(
        self, kind: ItemKind, rows: Sequence[Embedding], items: Mapping[str, tuple[str, Sequence[str]]]
    ) -> None:
        numbers = self.turn_table.numbers
        self.item_indexes[kind].add(
            [
                (row, items[row.item_id][0], [numbers[i] for i in items[row.item_id][1] if i in numbers])
                for row in rows
            ]
        )

    def _mostly_stale(self) -> bool:
        live = sum(int(item_index.live.values.sum()) for item_index in self.item_indexes.values())
        return sum(len(item_index.items) for item_index in self.item_indexes.values()) - live > max(
            live, _STALE_ROWS
        )


def _removes_text(change: Change) -> bool:
    return change.action == "erased" or (change.kind == "turn" and change.action == "withdrawn")


def _ids(session: Session, kind: ItemKind) -> list[str]:
    table = tables.metadata.tables[f"{kind}s"]
    return list(session.connection.scalars(sa.select(table.c.id).where(table.c.space == session.state.key)))


def _vectors(session: Session, kind: ItemKind, ids: Iterable[str]) -> list[Embedding]:
    return sorted(session.vectors.get(kind, ids), key=lambda row: (row.item_id, row.start))
