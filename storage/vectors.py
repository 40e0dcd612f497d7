"""A space's vectors as the record store keeps them, and which of them Milvus has yet to see."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from memstream.core.errors import EmbedderMismatch
from memstream.core.records import Embedding, ItemKind, Vectors
from memstream.storage.database import in_chunks, upsert
from memstream.storage.journal import SpaceState
from memstream.storage.tables import generations, turns, vectors

c = vectors.c
_stamps = random.SystemRandom()
_NEWER = sa.select(generations.c.embedder).where(
    generations.c.live, generations.c.number > sa.bindparam("mine")
)
_STORED = sa.select(c.kind, c.item_id, c.start, c.end, c.vector).where(
    c.space == sa.bindparam("space"), c.generation == sa.bindparam("generation"), c.vector.is_not(None)
)
_BY_ID = _STORED.where(c.kind == sa.bindparam("kind"), c.item_id.in_(sa.bindparam("ids", expanding=True)))
_LATEST = (
    sa.select(turns.c.id, turns.c.seq)
    .where(turns.c.space == sa.bindparam("space"))
    .order_by(turns.c.seq.desc())
    .limit(sa.bindparam("count"))
    .subquery()
)
# SQLite would rather scan all of a space's vectors than follow a join, and an IN leaves it no such choice.
_OF_LATEST_TURNS = _STORED.where(c.kind == "turn", c.item_id.in_(sa.select(_LATEST.c.id))).order_by(
    sa.select(turns.c.seq).where(turns.c.space == c.space, turns.c.id == c.item_id).scalar_subquery(), c.start
)


@dataclass(frozen=True, slots=True)
class IndexWork:
    """A row to write to Milvus, or with no vector to remove from it. `stamp` changes with every write."""

    kind: ItemKind
    item_id: str
    start: int
    stamp: int
    vector: Vectors | None


def centroid(rows: Sequence[Vectors]) -> Vectors:
    total: Vectors = np.sum(rows, axis=0, dtype=np.float32)
    return total / np.float32(np.linalg.norm(total) or 1)


def by_item(embeddings: Iterable[Embedding]) -> dict[str, Vectors]:
    """One vector for each item: for a long turn, the centroid of its passages."""
    parts: dict[str, list[Vectors]] = {}
    for row in embeddings:
        parts.setdefault(row.item_id, []).append(row.vector)
    return {item_id: rows[0] if len(rows) == 1 else centroid(rows) for item_id, rows in parts.items()}


def as_stored(rows: Vectors) -> Vectors:
    """Rounded as storing rounds them, so that no result depends on whether a vector was read back."""
    return rows.astype(np.float16).astype(np.float32)


def _encoded(vector: Vectors) -> bytes:
    """Half precision, and a further byte. Stored formats 1 to 3 have single precision, and an even length."""
    return vector.astype("<f2").tobytes() + b"\x02"


def _decoded(blob: bytes) -> Vectors:
    if len(blob) % 2:
        return np.frombuffer(blob, "<f2", len(blob) // 2).astype(np.float32)
    return np.frombuffer(blob, "<f4")


class VectorRows:
    def __init__(self, connection: sa.Connection, state: SpaceState, generation: int) -> None:
        self._connection = connection
        self._state = state
        self._space = state.key
        self._generation = generation

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        return (c.space == self._space) & (c.generation == self._generation)

    def get(self, kind: ItemKind, ids: Iterable[str]) -> list[Embedding]:
        chunks = in_chunks(list(dict.fromkeys(ids)))
        return [row for chunk in chunks for row in self._find(_BY_ID, kind=kind, ids=chunk)]

    def of_latest_turns(self, count: int) -> list[Embedding]:
        """In the order that the turns were last written."""
        return list(self._find(_OF_LATEST_TURNS, count=count))

    def outside_the_index(self, kinds: Sequence[ItemKind]) -> list[Embedding]:
        """Those that Milvus does not have yet, which for a small space is all of them."""
        query = _STORED.where(c.kind.in_(kinds))
        return list(self._find(query.where(c.pending == sa.true()) if self._state.indexed else query))

    def whole(self, kind: ItemKind, ids: Iterable[str]) -> dict[str, Vectors]:
        return by_item(self.get(kind, ids))

    def all(self, kind: ItemKind | None = None) -> Iterator[Embedding]:
        return self._find(_STORED.where(c.kind == kind) if kind else _STORED)

    def count(self, kind: ItemKind | None = None) -> int:
        query = sa.select(sa.func.count()).where(self._mine, c.vector.is_not(None))
        return self._connection.scalar(query.where(c.kind == kind) if kind else query) or 0

    def put(self, embeddings: Iterable[Embedding]) -> None:
        """To replace an item whose passages may have moved, `remove` it first."""
        stamp = _stamps.getrandbits(62)
        rows = {
            (e.kind, e.item_id, e.start): self._row(e.kind, e.item_id, e.start)
            | {"end": e.end, "stamp": stamp, "vector": _encoded(e.vector), "pending": self._state.indexed}
            for e in embeddings
        }
        if rows:
            self.refuse_if_replaced()
        upsert(self._connection, vectors, list(rows.values()))

    def refuse_if_replaced(self) -> None:
        """After `memstream reindex`, a process with the old embedder must neither write nor search."""
        if name := self._connection.scalar(_NEWER, {"mine": self._generation}):
            raise EmbedderMismatch(
                f"the index was rebuilt by {name}: restart this process with that embedder"
            )

    def remove(self, kind: ItemKind, ids: Iterable[str]) -> None:
        """From every generation, so that an index under construction forgets them too."""
        for chunk in in_chunks(list(ids)):
            self._remove(c.kind == kind, c.item_id.in_(chunk))

    def remove_all(self) -> None:
        self._remove()

    def enter_the_index(self) -> None:
        self._state.indexed = True
        self._requeue(c.space == self._space)

    def leave_the_index(self) -> None:
        """The caller then removes the space from Milvus."""
        self._state.indexed = False
        self._remove(c.vector.is_(None))
        self._connection.execute(vectors.update().where(c.space == self._space).values(pending=False))

    def requeue_all(self) -> None:
        self._requeue(self._mine)

    def pending(self, limit: int) -> list[IndexWork]:
        query = sa.select(c.kind, c.item_id, c.start, c.stamp, c.vector).where(
            self._mine, c.pending == sa.true()
        )
        return [
            IndexWork(kind, item_id, start, stamp, None if blob is None else _decoded(blob))
            for kind, item_id, start, stamp, blob in self._connection.execute(query.limit(limit))
        ]

    def confirm(self, done: Sequence[IndexWork]) -> bool:
        """Checks again after Milvus was written. True if that write brought back something erased."""
        stamps: dict[tuple[str, str, int], int] = {}
        for kind in {work.kind for work in done}:
            query = sa.select(c.item_id, c.start, c.stamp).where(self._mine, c.kind == kind)
            rows = self._connection.execute(
                query.where(c.item_id.in_({w.item_id for w in done if w.kind == kind}))
            )
            stamps |= {(kind, item_id, start): stamp for item_id, start, stamp in rows}
        updates, removed, revived = [], [], []
        for work in done:
            key = {"k": work.kind, "i": work.item_id, "s": work.start}
            stamp = stamps.get((work.kind, work.item_id, work.start))
            if stamp == work.stamp and work.vector is None:
                removed.append(key)
            elif stamp is not None:
                updates.append(key | {"pending": stamp != work.stamp})
            elif work.vector is not None:
                revived.append(
                    self._row(work.kind, work.item_id, work.start) | {"stamp": _stamps.getrandbits(62)}
                )
        this = sa.and_(
            self._mine,
            c.kind == sa.bindparam("k"),
            c.item_id == sa.bindparam("i"),
            c.start == sa.bindparam("s"),
        )
        if updates:
            self._connection.execute(vectors.update().where(this), updates)
        if removed:
            self._connection.execute(vectors.delete().where(this), removed)
        upsert(self._connection, vectors, revived)
        return bool(revived)

    def _row(self, kind: ItemKind, item_id: str, start: int) -> dict[str, Any]:
        key = {"space": self._space, "generation": self._generation, "kind": kind, "item_id": item_id}
        return key | {"start": start, "end": 0, "pending": True, "vector": None}

    def _requeue(self, *conditions: sa.ColumnElement[bool], **values: None) -> None:
        update = vectors.update().where(*conditions)
        self._connection.execute(update.values(pending=True, stamp=_stamps.getrandbits(62), **values))

    def _remove(self, *conditions: sa.ColumnElement[bool]) -> None:
        if self._state.indexed:
            self._requeue(c.space == self._space, *conditions, vector=None)
        else:
            self._connection.execute(vectors.delete().where(c.space == self._space, *conditions))

    def _find(self, query: sa.Executable, **parameters: object) -> Iterator[Embedding]:
        scope = {"space": self._space, "generation": self._generation}
        for kind, item_id, start, end, blob in self._connection.execute(query, scope | parameters):
            yield Embedding(kind=kind, item_id=item_id, start=start, end=end, vector=_decoded(blob))
