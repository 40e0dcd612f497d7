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
from memstream.storage.tables import generations, vectors

c = vectors.c
_stamps = random.SystemRandom()
_NEWER = sa.select(generations.c.embedder).where(
    generations.c.live, generations.c.number > sa.bindparam("mine")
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


class VectorRows:
    def __init__(self, connection: sa.Connection, space: str, generation: int) -> None:
        self._connection = connection
        self._space = space
        self._generation = generation
        self._mine = (c.space == space) & (c.generation == generation)

    def get(self, kind: ItemKind, ids: Iterable[str]) -> list[Embedding]:
        chunks = in_chunks(list(dict.fromkeys(ids)))
        return [row for chunk in chunks for row in self._find(c.kind == kind, c.item_id.in_(chunk))]

    def whole(self, kind: ItemKind, ids: Iterable[str]) -> dict[str, Vectors]:
        return by_item(self.get(kind, ids))

    def all(self, kind: ItemKind | None = None) -> Iterator[Embedding]:
        return self._find(c.kind == kind) if kind else self._find()

    def count(self) -> int:
        return (
            self._connection.scalar(sa.select(sa.func.count()).where(self._mine, c.vector.is_not(None))) or 0
        )

    def put(self, embeddings: Iterable[Embedding]) -> None:
        """To replace an item whose passages may have moved, `remove` it first."""
        stamp = _stamps.getrandbits(62)
        rows = {
            (e.kind, e.item_id, e.start): self._row(e.kind, e.item_id, e.start)
            | {"end": e.end, "stamp": stamp, "vector": e.vector.astype("<f4").tobytes()}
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
            self._requeue(c.space == self._space, c.kind == kind, c.item_id.in_(chunk), vector=None)

    def remove_all(self) -> None:
        self._requeue(c.space == self._space, vector=None)

    def requeue_all(self) -> None:
        self._requeue(self._mine)

    def pending(self, limit: int) -> list[IndexWork]:
        query = sa.select(c.kind, c.item_id, c.start, c.stamp, c.vector).where(
            self._mine, c.pending == sa.true()
        )
        return [
            IndexWork(kind, item_id, start, stamp, None if blob is None else np.frombuffer(blob, "<f4"))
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

    def _find(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Embedding]:
        query = sa.select(c.kind, c.item_id, c.start, c.end, c.vector)
        rows = self._connection.execute(query.where(self._mine, c.vector.is_not(None), *conditions))
        for kind, item_id, start, end, blob in rows:
            yield Embedding(
                kind=kind, item_id=item_id, start=start, end=end, vector=np.frombuffer(blob, "<f4")
            )
